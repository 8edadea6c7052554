package e2e

import (
	"net/http"
	"regexp"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// metric reads a replica's metric that has no labels.
func metric(t require.TestingT, replica *harness.Client, name string) float64 {
	response, err := replica.TryDo(http.MethodGet, "/metrics", nil)
	require.NoError(t, err)
	line := regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindStringSubmatch(response.Body)
	require.NotNil(t, line, "there is no metric %s", name)
	value, err := strconv.ParseFloat(line[1], 64)
	require.NoError(t, err)
	return value
}

// metricOf sums up the series that match a pattern.
func metricOf(of *harness.Client, series string) (sum int) {
	for _, match := range regexp.MustCompile(`(?m)^`+series+` (\d+)$`).FindAllStringSubmatch(of.Do(http.MethodGet, "/metrics", nil).Body, -1) {
		value, err := strconv.Atoi(match[1])
		require.NoError(of.T, err)
		sum += value
	}
	return sum
}
