package merge

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/internal/document"
)

func TestTagsOfJoinedValuesFollowOnConflict(t *testing.T) {
	for _, value := range []string{"{k: 1}", "[1]"} {
		merged := func(onConflict OnConflict, earlier, later string) (*document.Value, error) {
			return mergeText(fileLayers("a.yaml", "x: "+earlier+" "+value, "x: "+later+" "+value), Options{OnConflict: onConflict, Lists: Union})
		}
		for _, tc := range []struct {
			onConflict           OnConflict
			earlier, later, want string
		}{
			{LastWins, "!A", "!B", "!B"},
			{FirstWins, "!A", "!B", "!A"},
			{LastWins, "!A", "", "!A"},
			{FirstWins, "", "!B", "!B"},
			{Fail, "!A", "!A", "!A"},
			{Fail, "!A", "", "!A"},
		} {
			data, err := merged(tc.onConflict, tc.earlier, tc.later)
			require.NoError(t, err)
			assert.Equal(t, tc.want, parseYAML(t, data.Get("a.yaml").Text()).Get("x").ApplicationTag(), "%s %v", value, tc)
		}
		_, err := merged(Fail, "!A", "!B")
		assert.Equal(t, document.Conflict, failureOf(t, err).Kind)
	}
}
