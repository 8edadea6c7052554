package restart

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubemirage/kubemirage/internal/model/consumer"
	"github.com/kubemirage/kubemirage/internal/model/mark"
)

var (
	key      = mark.NewKey([]byte("key"))
	app      = consumer.Reference{Kind: "Secret", Name: "app"}
	start    = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	longAgo  = start.Add(-time.Hour)
	all      = consumer.Usage{All: true, Required: true}
	optional = consumer.Usage{All: true}
)

// content takes "a=1 b=2".
func content(key *mark.Key, text string) Content {
	data := map[string]any{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		data[name] = value
	}
	return ContentOf(key, "Secret/team/app", map[string]any{"data": data})
}

// at is the time of the first change, the second, and so on. They are ten minutes apart.
func at(change float64) time.Time {
	return start.Add(time.Duration((change - 1) * float64(10*time.Minute)))
}

// marksOf takes the content before the first change, and after each.
func marksOf(origin Origin, contents ...string) (marks Marks) {
	for i := 1; i < len(contents); i++ {
		marks = marks.With(key, Change{origin, content(key, contents[i-1]), content(key, contents[i]), at(float64(i))})
		origin = WasCopy
	}
	return marks
}

// user describes a workload.
type user struct {
	usage     consumer.Usage
	created   time.Time
	rolledFor float64
	label     string
	pods      []pod
}

func (u user) workload() *workload {
	w := &workload{created: u.created, usages: map[consumer.Reference]consumer.Usage{app: u.usage}, pods: u.pods, labels: map[string]string{labelOf(app): u.label}}
	if u.rolledFor > 0 {
		w.stamps = map[string]string{stampOf(app): at(u.rolledFor).Format(time.RFC3339Nano)}
	}
	return w
}

func needs(u user, marks Marks) string {
	switch v := decide(key, u.workload(), []pending{{app, marks.Read(key), nil}}); {
	case v.revert:
		return "revert"
	case v.roll:
		return "roll"
	}
	return "nothing"
}

func TestWhichWorkloadsRoll(t *testing.T) {
	changed, reverted := marksOf(WasCopy, "a=1 b=1", "a=2 b=1"), marksOf(WasCopy, "a=good", "a=bad", "a=good")
	created, adopted := marksOf(WasAbsent, "", "a=2 b=1"), marksOf(WasAdopted, "a=1", "a=2")
	released := Marks{Pending: start.Format(time.RFC3339Nano)}
	only := func(names ...string) consumer.Usage { return consumer.Usage{Keys: names, Required: true} }
	running := func(created, restarted time.Time) []pod { return []pod{{created, created, restarted}} }
	had := func(text string, usage consumer.Usage) string {
		return formatLabel(content(key, text).label(key, usage), start.Add(-time.Minute))
	}
	for _, c := range []struct {
		about string
		marks Marks
		user  user
		want  string
	}{
		{"uses every key", changed, user{usage: all}, "roll"},
		{"uses the key that changed", changed, user{usage: only("a")}, "roll"},
		{"uses another key", changed, user{usage: only("b")}, "nothing"},
		{"uses a key that came", marksOf(WasCopy, "a=1", "a=1 b=1"), user{usage: only("b")}, "roll"},
		{"uses a key that went", marksOf(WasCopy, "a=1 b=1", "a=1"), user{usage: only("b")}, "roll"},
		{"only pulls images with it", changed, user{}, "nothing"},
		{"has rolled for it", changed, user{usage: all, rolledFor: 1, pods: running(longAgo, longAgo)}, "nothing"},
		{"was created after it", changed, user{usage: all, created: at(1.5)}, "nothing"},
		{"was created as it changed", changed, user{usage: all, created: start.Add(time.Second)}, "roll"},
		{"has only Pods from after it", changed, user{usage: all, pods: running(at(1.5), at(1.5))}, "nothing"},
		{"has a Pod from before it", changed, user{usage: all, pods: append(running(at(1.5), at(1.5)), running(longAgo, longAgo)...)}, "roll"},
		{"rolled, and then a key that it does not use changed", marksOf(WasCopy, "a=1 b=1", "a=2 b=1", "a=2 b=2"), user{usage: only("a"), rolledFor: 1}, "nothing"},

		{"never saw what was reverted", reverted, user{usage: all, pods: running(longAgo, longAgo)}, "nothing"},
		{"rolled for what was reverted", reverted, user{usage: all, rolledFor: 1}, "revert"},
		{"scaled up on what was reverted", reverted, user{usage: all, pods: running(at(1.5), at(1.5))}, "revert"},
		{"restarted a container on what was reverted", reverted, user{usage: all, pods: running(longAgo, at(1.5))}, "revert"},
		{"has rolled for the revert", reverted, user{usage: all, rolledFor: 2, pods: running(at(1.5), at(1.5))}, "nothing"},

		{"waited for its first copy", created, user{usage: all, pods: []pod{{created: longAgo}}}, "nothing"},
		{"started without an optional copy", created, user{usage: optional, pods: running(longAgo, longAgo)}, "roll"},
		{"started with an optional copy", created, user{usage: optional, pods: running(at(1.01), at(1.01))}, "nothing"},
		{"had a copy of which nothing is known", created, user{usage: all, pods: running(longAgo, longAgo)}, "nothing"},
		{"had a copy with other content", created, user{usage: all, label: had("a=1 b=1", all)}, "roll"},
		{"had a copy with the same content", created, user{usage: optional, label: had("a=2 b=1", all), pods: running(longAgo, longAgo)}, "nothing"},
		{"had that, and then started without it", created, user{usage: optional, label: had("a=2 b=1", all), pods: running(longAgo, at(0.95))}, "roll"},
		{"had the same value of its one key", created, user{usage: only("b"), label: had("a=1 b=1", only("b"))}, "nothing"},
		{"had a copy that is empty now", marksOf(WasAbsent, "", ""), user{usage: all, label: had("a=1", all)}, "roll"},
		{"had a copy under another hash key", created, user{usage: all, label: Content{}.label(mark.NewKey([]byte("old")), all)}, "nothing"},
		{"runs on what was adopted", adopted, user{usage: all, pods: running(longAgo, longAgo)}, "roll"},
		{"never started on what was adopted", adopted, user{usage: all}, "nothing"},

		{"is owed a roll by an earlier release", released, user{usage: only("b")}, "roll"},
		{"was rolled by an earlier release", released, user{usage: all, rolledFor: 1}, "nothing"},
		{"is owed one, and only pulls images", released, user{}, "nothing"},
	} {
		assert.Equal(t, c.want, needs(c.user, c.marks), "a workload that %s", c.about)
	}
}

func TestOneRollServesAllCopies(t *testing.T) {
	w := user{usage: all}.workload()
	other := consumer.Reference{Kind: "ConfigMap", Name: "other"}
	w.usages[other] = all
	copies := []pending{{app, marksOf(WasCopy, "a=1", "a=2").Read(key), nil}, {other, marksOf(WasCopy, "a=1", "a=2", "a=3").Read(key), nil}}
	v := decide(key, w, copies)
	assert.Equal(t, at(2), v.lastChange)
	assert.Equal(t, map[string]string{"restart.kubemirage.dev/secret.app": "2026-03-01T09:00:00Z", "restart.kubemirage.dev/configmap.other": "2026-03-01T09:10:00Z"}, v.stamps)
	w.stamps = v.stamps
	assert.False(t, decide(key, w, copies).roll)
}

// Whatever the changes, a workload rolls if its keys differ from those that it last rolled for. Within the limits, it rolls only then.
func TestRollsAgreeWithTheContent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		contents := make([]string, 2+random.IntN(2*maxVersions))
		for i := range contents {
			for i == 0 && contents[i] == "" || i > 0 && (contents[i] == "" || contents[i] == contents[i-1]) {
				contents[i] = fmt.Sprintf("a=%d %s=%d", random.IntN(2), []string{"b", "c"}[random.IntN(2)], random.IntN(2))
			}
		}
		u := user{usage: []consumer.Usage{all, {Keys: []string{"a"}}, {Keys: []string{"b", "d"}}}[random.IntN(3)], rolledFor: float64(random.IntN(len(contents)))}
		started, present := content(key, contents[int(u.rolledFor)]), content(key, contents[len(contents)-1])
		marks := marksOf(WasCopy, contents...)
		differs, rolls := !maps.Equal(started.usedBy(u.usage), present.usedBy(u.usage)), needs(u, marks) != "nothing"
		label := pending{app, marks.Read(key), nil}.labelFor(key, u.workload(), present)
		if len(contents) <= maxVersions {
			require.Equal(t, differs, rolls, "%+v %q", u, contents)
			require.Equal(t, started.label(key, u.usage), label, "%+v %q", u, contents)
		} else {
			require.True(t, rolls || !differs, "%+v %q", u, contents)
		}
	}
}

func TestAHistoryStaysSmall(t *testing.T) {
	var before, after strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&before, "key-%d=1 ", i)
		fmt.Fprintf(&after, "key-%d=2 ", i)
	}
	marks := marksOf(WasCopy, before.String(), after.String())
	assert.Less(t, len(marks.History), 200)
	assert.Equal(t, "roll", needs(user{usage: all}, marks))
	assert.Equal(t, "nothing", needs(user{usage: all, rolledFor: 1}, marks))
}

// These are in users' clusters.
func TestStoredFormat(t *testing.T) {
	assert.Equal(t, Marks{"2026-03-01T09:00:00Z",
		`{"key":"381d8513","versions":[{"keys":{"a":"b71298b2eaed832f"}},{"since":"2026-03-01T09:00:00Z","keys":{"a":"244c7b27d3461c89"}}]}`}, marksOf(WasCopy, "a=1 b=1", "a=2 b=1"))
	assert.Equal(t, "381d8513-0a2f425f87d9ec6fee0e83d7f92a6809.1772355600", formatLabel(content(key, "a=1").label(key, all), start))
	assert.NotEqual(t, content(key, "a=1"), content(mark.NewKey([]byte("other")), "a=1"), "a digest is keyed")
}

func TestNamesOfStampsAndLabelsAreValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, kind := range []string{"ConfigMap", "Secret"} {
		for _, name := range []string{"a", strings.Repeat("a", 53), strings.Repeat("a", 54), strings.Repeat("a.", 126) + "a", strings.Repeat("a.", 126) + "b"} {
			for _, key := range []string{stampOf(consumer.Reference{Kind: kind, Name: name}), labelOf(consumer.Reference{Kind: kind, Name: name})} {
				assert.Empty(t, validation.IsQualifiedName(key), key)
				assert.False(t, seen[key], key)
				seen[key] = true
			}
		}
	}
}

func TestGlobsThatTakeTooLongUseEveryKey(t *testing.T) {
	content := Content{"a.pem": "1", "b": "2"}
	for i := range 100 {
		content[fmt.Sprint(strings.Repeat("a", 250), i)] = "3"
	}
	assert.Equal(t, Content{"a.pem": "1", "b": "2"}, content.usedBy(consumer.Usage{Keys: []string{"*.pem", "b", "absent"}}))
	assert.Equal(t, content, content.usedBy(consumer.Usage{Keys: []string{"*" + strings.Repeat("a", 125) + "b"}}))
}
