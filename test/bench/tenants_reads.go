package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubemirage/kubemirage/test/rig"
)

// The loads in this file are made by reading.

const (
	asTable    = runtime.ContentTypeJSON + ";as=Table;g=meta.k8s.io;v=v1"
	asMetadata = ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
)

// answers counts how some reads ended. A read is cut if it times out, or its body breaks off.
type answers struct{ full, refused, cut atomic.Int64 }

// open returns the body of a GET, or nil if that is refused or times out.
func (a *answers) open(user *rig.Rig, path, accept string) io.ReadCloser {
	response := user.Request(user.Ctx, path, accept)
	if response.StatusCode == http.StatusOK {
		return response.Body
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusTooManyRequests:
		a.refused.Add(1)
	case http.StatusGatewayTimeout:
		a.cut.Add(1)
	default:
		rig.Check(fmt.Errorf("GET %s: %s: %.300s", path, response.Status, rig.Must(io.ReadAll(response.Body))))
	}
	return nil
}

// read reads an answer to its end. It is full if it has some length.
func (a *answers) read(user *rig.Rig, path, accept string, least int) {
	body := a.open(user, path, accept)
	if body == nil {
		return
	}
	defer body.Close()
	if length, err := io.Copy(io.Discard, body); err == nil && length >= int64(least) {
		a.full.Add(1)
	} else {
		a.cut.Add(1)
	}
}

func (a *answers) judge(what string) {
	rig.Say("  %s: %d in full, %d refused, %d cut", what, a.full.Load(), a.refused.Load(), a.cut.Load())
	if a.full.Load() == 0 {
		rig.Check(fmt.Errorf("%s: none was read in full", what))
	}
}

// listAtOnce takes a count of at most rig.Workers.
func listAtOnce(user *rig.Rig, count int, namespace, accept string, least int) {
	var lists answers
	rig.Parallel(count, func(int) { lists.read(user, rig.Virtual.In(namespace), accept, least) })
	lists.judge("lists as " + accept)
}

func listFormats(t *tenantsRun) {
	n := t.addTenant()
	source := rig.ConfigMap(n.namespace, "source", "")
	source.Annotations = map[string]string{"example.com/note": padded("note", annotationSize)}
	n.Create(source)
	n.project(250, func(int) string {
		return "{sources: [{name: source}], virtual: {inherit: {annotations: [example.com/note]}}}"
	})
	served, viewer := t.awaitServed(), t.User(n.namespace, "view")
	for _, accept := range []string{asTable, runtime.ContentTypeJSON + asMetadata, runtime.ContentTypeProtobuf + asMetadata, runtime.ContentTypeYAML} {
		listAtOnce(viewer, 30, n.namespace, accept, served*annotationSize)
	}
}

func longTables(t *tenantsRun) {
	// A row is longer than that, since it holds the object's metadata.
	const teams, each, rowBytes = 1000, 150, 200
	t.CreateTeams(teams)
	stamp := rig.Stamp()
	t.Create(rig.ConfigMap(rig.Platform, "source", rig.Document(stamp)))
	rig.Parallel(each, func(number int) {
		t.Define(numbered(number), fmt.Sprintf("{namespaces: %s, sources: [{namespace: %s, name: source}]}", rig.Teams, rig.Platform))
	})
	rig.Parallel(each, func(number int) {
		if !t.settles(rig.Team(teams-1), numbered(number), stamp) {
			rig.Check(fmt.Errorf("the ClusterProjection %s is refused", numbered(number)))
		}
	})
	listAtOnce(t.Rig, 8, "", asTable, teams*each*rowBytes)
}

func manyWatches(t *tenantsRun) {
	const count = 1000
	n := t.addTenant()
	n.projectDistinct(1)
	t.awaitServed()
	viewer := t.User(n.namespace, "view")

	var opened, edited answers
	bodies := make([]io.ReadCloser, count)
	defer func() { closeAll(bodies) }()
	rig.Parallel(count, func(number int) {
		bodies[number] = opened.open(viewer, rig.Virtual.Named(n.namespace, numbered(0))+"&watch=true&timeoutSeconds=300", runtime.ContentTypeJSON)
		opened.readEvent(bodies[number])
	})
	opened.judge("watches' first events")
	t.Pause(2 * time.Second)
	idle, _ := t.replica.Memory()
	rig.Say("  RSS while they are idle: %s", size(idle))

	n.Update(rig.ConfigMap(n.namespace, "source", n.largeFile(rig.Stamp())))
	rig.Parallel(count, func(number int) { edited.readEvent(bodies[number]) })
	edited.judge("watches' events after an edit")
}

// readEvent reads the one event of 1 MB that a watch has to give, unless the watch was refused.
func (a *answers) readEvent(body io.Reader) {
	if body == nil {
		return
	}
	length, err := 0, bufio.ErrBufferFull
	for events := bufio.NewReaderSize(body, 64<<10); errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = events.ReadSlice('\n')
		length += len(part)
	}
	if err == nil && length >= megabyte {
		a.full.Add(1)
	} else {
		a.cut.Add(1)
	}
}

func closeAll(bodies []io.ReadCloser) {
	for _, body := range bodies {
		if body != nil {
			_ = body.Close() // Nothing more is wanted of it.
		}
	}
}

// stalledLists has each list hold on to results that no other has.
func stalledLists(t *tenantsRun) {
	// The first list must still be open when the last begins, and a request ends after a minute.
	const most, period = 100, 40 * time.Second
	n := t.addTenant()
	n.projectDistinct(30)
	served, viewer := t.awaitServed(), t.User(n.namespace, "view")

	var (
		stalled answers
		bodies  []io.ReadCloser
	)
	defer func() { closeAll(bodies) }()
	for end := time.Now().Add(period); len(bodies) < most && time.Now().Before(end); {
		stamp := rig.Stamp()
		n.Update(rig.ConfigMap(n.namespace, "source", n.largeFile(stamp)))
		t.settles(n.namespace, numbered(0), stamp)
		t.awaitIdle()
		bodies = append(bodies, stalled.open(viewer, rig.Virtual.In(n.namespace), runtime.ContentTypeJSON))
	}
	unanswered := int(stalled.refused.Load() + stalled.cut.Load())
	rig.Say("  lists that nobody reads: %d begun, %d refused", len(bodies)-unanswered, unanswered)
	if unanswered == len(bodies) {
		rig.Check(errors.New("no list was begun"))
	}

	closeAll(bodies)
	var after answers
	t.Until("a list is not refused", 200*time.Millisecond, func() bool {
		after.read(viewer, rig.Virtual.In(n.namespace), runtime.ContentTypeJSON, served*megabyte)
		return after.full.Load()+after.cut.Load() > 0
	})
	after.judge("lists once those have left")
}
