package store

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubemirage/kubemirage/internal/metrics"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// Batch gives the object of one name its content in some namespaces, each at most once.
type Batch struct {
	Name string
	// Definition is the UID of the definition that made the results.
	Definition types.UID
	Updates    []Update
	// Seen, if set, is when the change that led to them arrived.
	Seen time.Time
}

// Update is the content for one namespace. A nil Result removes the object.
type Update struct {
	Namespace *input.Namespace
	Result    *resolve.Result
}

func compareUpdates(a, b Update) int { return strings.Compare(a.Namespace.Name, b.Namespace.Name) }

// Stage takes over a batch, which Commit then makes readable. It never waits for a commit.
func (t *Table) Stage(batch Batch) {
	if len(batch.Updates) == 0 {
		return
	}
	slices.SortFunc(batch.Updates, compareUpdates)

	t.stagedMu.Lock()
	defer t.stagedMu.Unlock()
	t.staged = append(t.staged, batch)
}

// StageRemoval removes every object of a namespace, including those that are only staged.
func (t *Table) StageRemoval(namespace *input.Namespace) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	t.stagedMu.Lock()
	defer t.stagedMu.Unlock()
	names := sets.New[string]()
	if b := t.buckets[namespace.Name]; b != nil {
		for _, object := range b.objects {
			names.Insert(object.name)
		}
	}
	for _, batch := range t.staged {
		if _, found := slices.BinarySearchFunc(batch.Updates, Update{Namespace: namespace}, compareUpdates); found {
			names.Insert(batch.Name)
		}
	}
	for _, name := range sets.List(names) {
		t.staged = append(t.staged, Batch{Name: name, Updates: []Update{{Namespace: namespace}}})
	}
}

// Commit makes what is staged readable: at once if the table was quiet, and otherwise at the
// next tick, since two contents of one object must never share a version.
func (t *Table) Commit() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.commitTimer != nil || !t.hasStaged() {
		return
	}
	wait := time.Until((t.tick + 1).start())
	if wait <= 0 {
		t.commit()
		return
	}
	// If the clock was set back, ticks run ahead of it rather than holding changes up.
	t.commitTimer = time.AfterFunc(min(wait, tickLength), func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.commitTimer = nil
		t.commit()
	})
}

func (t *Table) takeStaged() (staged []Batch) {
	t.stagedMu.Lock()
	defer t.stagedMu.Unlock()
	staged, t.staged = t.staged, nil
	return staged
}

func (t *Table) hasStaged() bool {
	t.stagedMu.Lock()
	defer t.stagedMu.Unlock()
	return len(t.staged) > 0
}

// Flush returns once all that was staged before the call can be read.
func (t *Table) Flush() {
	if t.hasStaged() {
		t.Commit()
	}
	t.mu.RLock()
	waiting := t.commitTimer
	t.mu.RUnlock()
	for pending := waiting != nil; pending; {
		time.Sleep(tickLength / 10)
		t.mu.RLock()
		pending = t.commitTimer == waiting
		t.mu.RUnlock()
	}
}

func (t *Table) commit() {
	now := time.Now()
	at := max(tickAt(now), t.tick+1)
	staged := t.takeStaged()
	dropSuperseded(staged)
	for _, batch := range staged {
		if r := t.apply(batch, at); len(r.namespaces) > 0 {
			t.tick = at
			t.notify(r, t.history.end())
			t.history.add(r)
			if !batch.Seen.IsZero() {
				metrics.ChangeToCommit.Observe(time.Since(batch.Seen).Seconds())
			}
		}
	}
	t.history.trim(now)
}

func (t *Table) apply(batch Batch, at tick) *record {
	r := &record{tick: at, name: batch.Name, namespaces: make([]*input.Namespace, 0, len(batch.Updates))}
	digest := t.digest
	entries := map[*resolve.Result]*entry{}
	for _, update := range batch.Updates {
		var next Object
		if update.Result != nil {
			next = Object{update.Namespace, entries[update.Result]}
			if next.entry == nil {
				next.entry = &entry{batch.Name, batch.Definition, update.Result, objectVersion(at, t.tag)}
				entries[update.Result] = next.entry
			}
		}
		if c, changed := t.put(update.Namespace.Name, batch.Name, next); changed {
			r.add(c)
		}
	}
	if len(r.namespaces) < len(batch.Updates)/2 {
		r.namespaces = slices.Clone(r.namespaces)
	}
	r.delta, r.bytes = t.digest-digest, recordBytes+namespaceBytes*cap(r.namespaces)+runBytes*cap(r.runs)
	replaced := sets.New[*entry](nil)
	for _, run := range r.runs {
		if !replaced.Has(run.before) {
			replaced.Insert(run.before)
			r.bytes += run.before.Result.Size
		}
	}
	return r
}

// dropSuperseded leaves only the last update of each object.
func dropSuperseded(batches []Batch) {
	count := map[string]int{}
	for _, batch := range batches {
		count[batch.Name]++
	}
	seen := sets.New[types.NamespacedName]()
	for i := len(batches) - 1; i >= 0; i-- {
		batch := &batches[i]
		if count[batch.Name] == 1 {
			continue
		}
		batch.Updates = slices.DeleteFunc(batch.Updates, func(update Update) bool {
			key := types.NamespacedName{Namespace: update.Namespace.Name, Name: batch.Name}
			superseded := seen.Has(key)
			seen.Insert(key)
			return superseded
		})
	}
}

// notify tells the watchers that a record concerns where to find it.
func (t *Table) notify(r *record, at position) {
	for w := range t.watchers[""] {
		w.notify(at)
	}
	for _, namespace := range r.namespaces {
		for w := range t.watchers[namespace.Name] {
			w.notify(at)
		}
	}
}
