package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/test/e2e/harness"
)

// The tutorial's console blocks are run in order, and each command must print exactly what the page shows.
func TestTutorial(t *testing.T) {
	h := harness.New(t)
	page, err := os.ReadFile(h.Path("docs/tutorial.md"))
	require.NoError(t, err)
	steps := consoleSteps(string(page))
	require.NotEmpty(t, steps)
	path := strings.Join([]string{filepath.Dir(h.PluginCommand().Path), filepath.Dir(h.KubectlCommand().Path), os.Getenv("PATH")}, ":")

	for _, step := range steps {
		check := func(t require.TestingT) {
			shell := h.Command("sh", "-c", step.command)
			shell.Env = append(shell.Env, "PATH="+path)
			output, err := shell.CombinedOutput()
			require.NoError(t, err, "%s%s", step.command, output)
			require.Equal(t, step.output, string(output), step.command)
		}
		// The page tells its reader to repeat a read that comes too early. A write must work the first time.
		if readCommand.MatchString(step.command) {
			h.Eventually(func(t *assert.CollectT) { check(t) })
		} else {
			check(t)
		}
	}
}

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	prompt       = regexp.MustCompile(`(?m)^\$ `)
	readCommand  = regexp.MustCompile(`^kubectl (get|mirage explain) `)
)

type consoleStep struct{ command, output string }

// consoleSteps splits a page's console blocks at each prompt. A command is one line, or ends with its here-document, at END.
func consoleSteps(page string) (steps []consoleStep) {
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		for _, text := range prompt.Split(block[1], -1)[1:] {
			end := "\n"
			if strings.Contains(text, "<<'END'\n") {
				end = "\nEND\n"
			}
			command, output, _ := strings.Cut(text, end)
			steps = append(steps, consoleStep{command + end, output})
		}
	}
	return steps
}
