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
	// A batch has either Updates, or an Audience and the one Result for all of it.
	Updates  []Update
	Audience *Audience
	Result   *resolve.Result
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
	if len(batch.Updates) == 0 && batch.Audience == nil {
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
	for _, object := range t.content.in(namespace.Name) {
		names.Insert(object.name)
	}
	for _, batch := range t.staged {
		if _, found := slices.BinarySearchFunc(batch.Updates, Update{Namespace: namespace}, compareUpdates); found || batch.Audience.Find(namespace.Name) != nil {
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
		if r := t.apply(batch, at); r != nil {
			t.tick = at
			t.digest += r.delta
			t.readers.added(r, t.history.end())
			t.history.add(r)
			if !batch.Seen.IsZero() {
				metrics.ChangeToCommit.Observe(time.Since(batch.Seen).Seconds())
			}
		}
	}
	t.trim(now)
}
