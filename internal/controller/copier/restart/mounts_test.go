package restart

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubemirage/kubemirage/internal/model/consumer"
	"github.com/kubemirage/kubemirage/internal/model/mark"
)

func TestWhichMountingWorkloadsRoll(t *testing.T) {
	// The content is a=2 b=1 throughout. A new leader has no marks.
	changed, reverted := marksOf(WasCopy, "a=1 b=1", "a=2 b=1"), marksOf(WasCopy, "a=2 b=1", "a=bad b=1", "a=2 b=1")
	mount := &Mount{Content: content(key, "a=2 b=1"), Changed: at(3), Appeared: longAgo}
	only := func(globs ...string) consumer.Usage { return consumer.Usage{Keys: globs, Required: true} }
	had := func(text string, usage consumer.Usage) string { return content(key, text).mountLabel(key, usage) }
	since := func(start time.Time) []pod { return []pod{{start, start, start}} }
	before := longAgo.Add(-time.Hour)
	for _, c := range []struct {
		about string
		marks Marks
		user  user
		want  string
	}{
		{"is new", Marks{}, user{usage: all}, "label"},
		{"has the present content", Marks{}, user{usage: all, label: had("a=2 b=1", all)}, "nothing"},
		{"missed a change while no leader ran", Marks{}, user{usage: all, label: had("a=1 b=1", all)}, "roll"},
		{"missed that, and then saw another", changed, user{usage: only("b"), label: had("b=0", only("b"))}, "roll"},
		{"missed a change of another key", Marks{}, user{usage: only("b"), label: had("a=1 b=1", only("b"))}, "nothing"},
		{"uses the key by a glob", changed, user{usage: only("a*"), label: had("a=1 b=1", only("a*"))}, "roll"},
		{"has been given other keys", Marks{}, user{usage: only("a"), label: had("a=2 b=1", only("b"))}, "label"},
		{"has a label under another hash key", Marks{}, user{usage: all, label: Content{}.mountLabel(mark.NewKey([]byte("old")), all)}, "label"},
		{"was not labelled before the change", changed, user{usage: all}, "roll"},
		{"has rolled for it", changed, user{usage: all, rolledFor: 1, label: had("a=2 b=1", all)}, "nothing"},
		{"has only Pods from after it", changed, user{usage: all, label: had("a=1 b=1", all), pods: since(at(1.5))}, "label"},
		{"never saw what was reverted", reverted, user{usage: all, label: had("a=2 b=1", all), pods: since(longAgo)}, "nothing"},
		{"rolled for what was reverted", reverted, user{usage: all, rolledFor: 1, label: had("a=bad b=1", all)}, "revert"},
		{"scaled up on what was reverted", reverted, user{usage: all, label: had("a=2 b=1", all), pods: since(at(1.5))}, "revert"},
		{"started without an optional object", Marks{}, user{usage: optional, pods: since(before)}, "roll"},
		{"has rolled for that, and lost its label", Marks{}, user{usage: optional, rolledFor: 1, pods: since(before)}, "label"},
		{"started with an optional object", Marks{}, user{usage: optional, pods: since(start)}, "label"},
		{"had an earlier definition's object", Marks{}, user{usage: all, pods: since(before)}, "label"},
	} {
		w, mounted := c.user.workload(), []pending{{app, c.marks.Read(key), mount}}
		v, got := decide(key, w, mounted), "nothing"
		switch {
		case v.revert:
			got = "revert"
		case v.roll:
			got = "roll"
		case len(v.labels) > 0:
			got = "label"
		}
		assert.Equal(t, c.want, got, "a workload that %s", c.about)

		if v.roll {
			w.stamps = v.stamps
		}
		if len(v.labels) > 0 {
			w.labels = v.labels
		}
		for _, leader := range [][]pending{mounted, {{Reference: app, mount: mount}}} {
			again := decide(key, w, leader)
			assert.False(t, again.roll || len(again.labels) > 0, "once is enough for a workload that %s", c.about)
		}
	}
}

// These are in users' clusters.
func TestStoredFormatOfMounts(t *testing.T) {
	label := ContentOfFiles(key, "VirtualSecret/team/app", map[string][]byte{"a": []byte("1")}).mountLabel(key, all)
	assert.Equal(t, "ad817484-381d8513-b6dee4f364bae5a7e1516fff60579d09", label)
	assert.Empty(t, validation.IsValidLabelValue(label))
	assert.Equal(t, "restart.kubemirage.dev/virtualsecret.app", stampOf(consumer.Reference{Kind: "VirtualSecret", Name: "app"}))
	assert.Equal(t, "started-with.kubemirage.dev/database.example.com_app", labelOf(consumer.Reference{Kind: "Database.example.com", Name: "app"}))
}
