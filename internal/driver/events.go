package driver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/model/lanes"
	"github.com/kubemirage/kubemirage/internal/model/mount"
)

const (
	eventsPerNamespace = 128
	eventsPerSecond    = 5
	eventBurst         = 25
	eventAttempts      = 6
)

// events writes events about Pods, which is all that the driver does with its own token.
type events struct {
	api  *client
	node string
	// arrived wakes run.
	arrived chan struct{}

	mu sync.Mutex
	// Namespaces take turns in the queue, and waiting counts the events of each.
	queue   *lanes.Queue[*corev1.Event]
	waiting map[string]int
}

func newEvents(api *client, node string) *events {
	return &events{api: api, node: node, arrived: make(chan struct{}, 1), queue: lanes.New((*corev1.Event).GetNamespace), waiting: map[string]int{}}
}

// record never blocks. It returns false if too many events of the Pod's namespace are waiting.
func (e *events) record(about pod, n notice) (isQueued bool) {
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: about.Namespace, Name: fmt.Sprintf("%s.%x", about.UID, now.UnixNano())},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: about.Namespace, Name: about.Name, UID: types.UID(about.UID)},
		Source:         corev1.EventSource{Component: mount.DaemonSetName, Host: e.node},
		Type:           n.eventType, Reason: n.reason, Message: n.message,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.waiting[about.Namespace] == eventsPerNamespace {
		return false
	}
	e.waiting[about.Namespace]++
	e.queue.Push(event)
	select {
	case e.arrived <- struct{}{}:
	default:
	}
	return true
}

// next returns nil if no event is waiting.
func (e *events) next() *corev1.Event {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.queue.Len() == 0 {
		return nil
	}
	event := e.queue.Pop()
	if e.waiting[event.Namespace]--; e.waiting[event.Namespace] == 0 {
		delete(e.waiting, event.Namespace)
	}
	return event
}

func (e *events) run(ctx context.Context) {
	pace := rate.NewLimiter(eventsPerSecond, eventBurst)
	for pace.Wait(ctx) == nil {
		if event := e.next(); event != nil {
			e.send(ctx, event)
			continue
		}
		select {
		case <-ctx.Done():
		case <-e.arrived:
		}
	}
}

func (e *events) send(ctx context.Context, event *corev1.Event) {
	for attempt := 1; ; attempt++ {
		mayPass, err := e.create(ctx, event)
		if err == nil {
			return
		}
		if !mayPass || attempt == eventAttempts {
			slog.Warn("Cannot write an event", "pod", event.Namespace+"/"+event.InvolvedObject.Name, "reason", event.Reason, "err", err)
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(maxPause):
		}
	}
}

// create also says whether its error may pass by itself.
func (e *events) create(ctx context.Context, event *corev1.Event) (mayPass bool, err error) {
	token, err := os.ReadFile(accountDir + "token")
	if err != nil {
		return false, err
	}
	body, err := json.Marshal(event)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	path := "/api/v1/namespaces/" + url.PathEscape(event.Namespace) + "/events"
	response, err := e.api.do(ctx, http.MethodPost, path, strings.TrimSpace(string(token)), bytes.NewReader(body))
	if err != nil {
		return true, err
	}
	defer response.Body.Close()
	if code := response.StatusCode; code != http.StatusCreated && code != http.StatusConflict {
		return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError, fmt.Errorf("kube-apiserver answered %s", response.Status)
	}
	return false, nil
}
