package decision

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMarksAloneAllowNoMoreThanAPatch(t *testing.T) {
	for _, row := range []struct {
		evidence              Evidence
		mayTakeUp, mayReplace bool
	}{
		{Evidence{}, false, false},
		{Evidence{Retained: true}, false, true},
		{Evidence{Proven: true}, true, true},
		{Evidence{Adopted: true}, true, true},
	} {
		assert.Equal(t, row.mayTakeUp, row.evidence.MayTakeUpImmutable(), "%+v", row.evidence)
		assert.Equal(t, row.mayReplace, row.evidence.MayReplace(), "%+v", row.evidence)
	}
}
