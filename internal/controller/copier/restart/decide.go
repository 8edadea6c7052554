package restart

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubemirage/kubemirage/internal/model/consumer"
	"github.com/kubemirage/kubemirage/internal/model/glob"
	"github.com/kubemirage/kubemirage/internal/model/mark"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// margin covers the write that carries a change, the kubelet's cache, and the difference between clocks.
// What was created more than that after a change has started with it.
const margin = time.Minute

// pending is a copy that has a restart pending.
type pending struct {
	consumer.Reference
	History
	// mount is nil for a real copy. With it, the History can be empty.
	mount *Mount
}

// verdict is what a workload needs.
type verdict struct {
	// roll says that some of its containers started with other content than they would now.
	roll bool
	// revert says that that content has been taken back, so that the roll is urgent.
	revert bool
	// lastChange is the latest among those of the copies that it uses.
	lastChange time.Time
	// stamps are the annotations that a roll gives its Pod template.
	stamps map[string]string
	// labels are those that it needs for its mounts, whether or not it rolls.
	labels map[string]string
}

// decide takes all copies in a workload's namespace that have a restart pending, so that one roll serves them all.
func decide(key *mark.Key, w *workload, copies []pending) verdict {
	v := verdict{stamps: map[string]string{}, labels: map[string]string{}}
	for _, c := range copies {
		usage := w.usages[c.Reference]
		if usage.IsEmpty() {
			continue
		}
		latest := c.latest()
		v.stamps[stampOf(c.Reference)] = latest.Since
		if latest.time().After(v.lastChange) {
			v.lastChange = latest.time()
		}
		if c.mount == nil {
			v.roll = v.roll || c.differsFromLabel(key, w)
		} else if present := c.mount.Content.mountLabel(key, usage); present != w.labels[labelOf(c.Reference)] {
			v.roll, v.labels[labelOf(c.Reference)] = v.roll || c.differsFromMount(key, w), present
		}
		for _, index := range c.startedWith(w) {
			if c.differs(index, usage) {
				v.roll, v.revert = true, v.revert || c.isRevertOf(index, usage)
			}
		}
	}
	return v
}

// latest is the present version, also of a mount that has no history.
func (c pending) latest() *version {
	if len(c.Versions) == 0 {
		return &version{Since: c.mount.Changed.UTC().Format(time.RFC3339Nano)}
	}
	return c.last()
}

// recorded returns the earliest version that the workload's own record allows: the one that it last rolled for.
func (c pending) recorded(w *workload) int {
	stamp := w.stamps[stampOf(c.Reference)]
	rolledFor := slices.IndexFunc(c.Versions, func(v version) bool { return v.Since == stamp })
	return max(rolledFor, c.indexAt(w.created.Add(-margin)))
}

// assumed is the version that a workload started with unless its Pods show otherwise. One that was there
// before its copy is taken to have waited for it.
func (c pending) assumed(w *workload) int {
	if c.Origin != WasCopy {
		return max(c.recorded(w), 1)
	}
	return c.recorded(w)
}

// startedWith lists the versions that the workload's containers may have started with.
func (c pending) startedWith(w *workload) (indexes []int) {
	if len(c.Versions) == 0 {
		return nil
	}
	assumed := c.assumed(w)
	if len(w.pods) == 0 {
		return []int{assumed}
	}
	for _, p := range w.pods {
		first := max(assumed, c.indexAt(p.created.Add(-margin)))
		if c.recorded(w) == 0 && c.startedBeforeCopy(w, p) {
			first = 0
		}
		// The API rounds a start down to the second.
		last := max(first, c.indexAt(p.lastStart.Add(time.Second)))
		for index := first; index <= last; index++ {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// startedBeforeCopy reports whether a Pod started with an object that the server had not written, or with none.
func (c pending) startedBeforeCopy(w *workload, p pod) bool {
	if p.firstStart.IsZero() || !p.firstStart.Before(c.Versions[1].time()) {
		return false
	}
	// Otherwise it had an earlier copy, of which only a label tells.
	_, deleted := parseLabel(w.labels[labelOf(c.Reference)])
	return c.Origin == WasAdopted || c.Origin == WasAbsent && !w.usages[c.Reference].Required && !p.lastStart.Before(deleted)
}

// differs reports whether a version differs from the present one in the keys that are used.
func (c pending) differs(index int, usage consumer.Usage) bool {
	v, present := &c.Versions[index], c.last()
	return v != present && (v.Unknown || present.Unknown || !maps.Equal(v.Keys.usedBy(usage), present.Keys.usedBy(usage)))
}

// isRevertOf reports whether the present content is what the copy had before a version.
func (c pending) isRevertOf(index int, usage consumer.Usage) bool {
	for earlier := range index {
		if !c.differs(earlier, usage) {
			return true
		}
	}
	return false
}

// isLabelled reports whether a workload says what it had of the copy that was deleted before this one.
func (c pending) isLabelled(w *workload) bool {
	return c.Origin == WasAbsent && w.labels[labelOf(c.Reference)] != ""
}

// differsFromLabel compares a new copy with the one that was deleted. A label under a replaced hash key says nothing.
func (c pending) differsFromLabel(key *mark.Key, w *workload) bool {
	label, _ := parseLabel(w.labels[labelOf(c.Reference)])
	if !c.isLabelled(w) || c.recorded(w) > 0 || !strings.HasPrefix(label, c.KeyID) {
		return false
	}
	// The history of a new copy has all of its keys.
	return c.last().Unknown || label != c.last().Keys.label(key, w.usages[c.Reference])
}

// labelFor returns the digest of what a workload started with. It is empty if the workload needs no new one.
func (c pending) labelFor(key *mark.Key, w *workload, present Content) string {
	usage := w.usages[c.Reference]
	if usage.IsEmpty() || c.isLabelled(w) && c.recorded(w) == 0 {
		return ""
	}
	if content, isKnown := c.contentAt(c.assumed(w), present); isKnown {
		return content.label(key, usage)
	}
	return keyID(key) + "-unknown"
}

func formatLabel(digest string, deleted time.Time) string {
	return digest + "." + strconv.FormatInt(deleted.Unix(), 10)
}

// parseLabel returns the zero time if there is no label.
func parseLabel(label string) (digest string, deleted time.Time) {
	digest, text, _ := strings.Cut(label, ".")
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		deleted = time.Unix(seconds, 0)
	}
	return digest, deleted
}

// maxGlobSteps bounds the work for one workload. One whose globs take more counts as using every key.
const maxGlobSteps = 1_000_000

func (c Content) usedBy(usage consumer.Usage) Content {
	if usage.All {
		return maps.Clone(c)
	}
	used, meter := Content{}, &glob.Meter{}
	for _, key := range usage.Keys {
		if digest, exists := c[key]; exists {
			used[key] = digest
		}
		if !strings.ContainsAny(key, "*?") {
			continue
		}
		for name, digest := range c {
			if meter.Match(key, name) {
				used[name] = digest
			}
			if meter.Steps() > maxGlobSteps {
				return maps.Clone(c)
			}
		}
	}
	return used
}

func (c Content) label(key *mark.Key, usage consumer.Usage) string {
	// A value's digest covers the name of its key.
	return keyID(key) + "-" + key.Digest("content", slices.Sorted(maps.Values(c.usedBy(usage)))...)
}

// stampOf is the annotation of a Pod template that belongs to one copy. With one for each, a
// workload's copies cannot undo each other's record.
func stampOf(r consumer.Reference) string { return v1alpha1.AnnotationRestartPrefix + shortName(r) }

func labelOf(r consumer.Reference) string { return v1alpha1.LabelStartedWithPrefix + shortName(r) }

func shortName(r consumer.Reference) string {
	name, unique := strings.ToLower(r.Kind)+"."+r.Name, r.Name
	if strings.Contains(r.Kind, ".") {
		// The kind has a group, which a dot would not set apart from the name.
		name = strings.ToLower(r.Kind) + "_" + r.Name
		unique = name
	}
	if len(name) > validation.DNS1123LabelMaxLength {
		const digestBytes = 6
		digest := sha256.Sum256([]byte(unique))
		name = name[:validation.DNS1123LabelMaxLength-2*digestBytes-1] + "_" + hex.EncodeToString(digest[:digestBytes])
	}
	return name
}
