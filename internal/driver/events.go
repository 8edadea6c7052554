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
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/model/mount"
)

const (
	eventQueueLength = 1024
	eventsPerSecond  = 5
	eventBurst       = 25
	eventAttempts    = 6
)

// events writes events about Pods, which is all that the driver does with its own token.
type events struct {
	api   *client
	node  string
	queue chan *corev1.Event
}

func newEvents(api *client, node string) *events {
	return &events{api: api, node: node, queue: make(chan *corev1.Event, eventQueueLength)}
}

// record never blocks.
func (e *events) record(about pod, n notice) {
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: about.Namespace, Name: fmt.Sprintf("%s.%x", about.UID, now.UnixNano())},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: about.Namespace, Name: about.Name, UID: types.UID(about.UID)},
		Source:         corev1.EventSource{Component: mount.DaemonSetName, Host: e.node},
		Type:           n.eventType, Reason: n.reason, Message: n.message,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	select {
	case e.queue <- event:
	default:
		slog.Warn("Dropping an event, since too many are waiting", "pod", about.Namespace+"/"+about.Name, "reason", n.reason)
	}
}

func (e *events) run(ctx context.Context) {
	pace := rate.NewLimiter(eventsPerSecond, eventBurst)
	for pace.Wait(ctx) == nil {
		select {
		case <-ctx.Done():
		case event := <-e.queue:
			e.send(ctx, event)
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
