package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/internal/model/mount"
)

// script stands in for kube-apiserver, for the orders of events that a real one gives only by chance.
// Its tests run on synctest's clock.
type script struct {
	t        *testing.T
	all      *followers
	requests chan *exchange
	notices  chan notice
	quota    *quota
	// isFull makes the queue of events refuse them.
	isFull atomic.Bool
}

// exchange is a request that waits for its answer.
type exchange struct {
	*http.Request
	code chan int
	body *io.PipeWriter
}

func newScript(t *testing.T) *script {
	s := &script{t: t, requests: make(chan *exchange, 100), notices: make(chan notice, 100), quota: newQuota(100, volumeBytes, holdsNothing)}
	s.all = newFollowers(newClient("https://cluster.invalid", s), s.record, newMetrics())
	return s
}

func inScript(t *testing.T, run func(t *testing.T, s *script)) {
	synctest.Test(t, func(t *testing.T) {
		s := newScript(t)
		defer s.all.close()
		run(t, s)
	})
}

func (s *script) record(_ pod, n notice) bool {
	if s.isFull.Load() {
		return false
	}
	s.notices <- n
	return true
}

func (s *script) RoundTrip(request *http.Request) (*http.Response, error) {
	body, writer := io.Pipe()
	context.AfterFunc(request.Context(), func() { writer.CloseWithError(context.Canceled) })
	e := &exchange{request, make(chan int), writer}
	s.requests <- e
	select {
	case code := <-e.code:
		return &http.Response{StatusCode: code, Body: body}, nil
	case <-request.Context().Done():
		return nil, context.Canceled
	}
}

func (s *script) open(token string, changes ...func(*volumeSpec)) *mounted {
	spec := volumeSpec{Path: s.t.TempDir(), Pod: pod{"team", token, token, "web"}, Attributes: mount.Attributes{Object: app, Mode: 0o644}, Token: token}
	for _, change := range changes {
		change(&spec)
	}
	m, err := openVolume(spec, s.quota, false)
	require.NoError(s.t, err)
	return m
}

func inOtherNamespace(v *volumeSpec) { v.Pod.Namespace = "other" }

func (s *script) mount(token, hash string, changes ...func(*volumeSpec)) *mounted {
	m := s.open(token, changes...)
	s.all.add(m, hash)
	synctest.Wait()
	return m
}

// answer waits for the next request, which must have this token.
func (s *script) answer(token string, code int) *exchange {
	s.t.Helper()
	select {
	case e := <-s.requests:
		require.Equal(s.t, "Bearer "+token, e.Header.Get("Authorization"))
		e.code <- code
		return e
	case <-time.After(time.Minute):
		require.FailNow(s.t, "no request came")
		return nil
	}
}

func (e *exchange) send(kind, value string) *exchange {
	_, _ = fmt.Fprintf(e.body, `{"type":%q,"object":{"metadata":{"resourceVersion":"7"},"data":{"k":%q},"status":{"hash":"%.9s"}}}`+"\n", kind, value, value)
	synctest.Wait()
	return e
}

func (e *exchange) end(last any) {
	if last != nil {
		_ = json.NewEncoder(e.body).Encode(last)
	}
	_ = e.body.Close()
	synctest.Wait()
}

func (s *script) holds(want string, volumes ...*mounted) {
	s.t.Helper()
	for _, m := range volumes {
		content, err := os.ReadFile(filepath.Join(m.Path, "k"))
		require.NoError(s.t, err)
		assert.Equal(s.t, want, string(content))
	}
}

func (s *script) told() (reasons []string) {
	for len(s.notices) > 0 {
		reasons = append(reasons, (<-s.notices).reason)
	}
	return reasons
}

func TestOnlyVolumesOfOneAccountAndObjectShareAWatch(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		a := s.mount("a", "1")
		stream := s.answer("a", 200).send("ADDED", "1")
		b := s.mount("b", "1")
		assert.Empty(t, s.requests)
		large := strings.Repeat("2", 10*smallBytes)
		stream.send("MODIFIED", large)
		s.holds(large, a, b)

		for _, change := range []func(*volumeSpec){
			func(v *volumeSpec) { v.Pod.ServiceAccount = "other" },
			inOtherNamespace,
			func(v *volumeSpec) { v.Attributes.Name = "other" },
			func(v *volumeSpec) { v.Unshared = true },
		} {
			other := s.mount("c", "1", change)
			s.answer("c", 200)
			stream.send("MODIFIED", other.Path)
			assert.NoFileExists(t, filepath.Join(other.Path, "k"))
		}
	})
}

func TestAChangeBetweenAVolumesReadAndItsJoiningIsNotLost(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		s.mount("a", "1")
		s.answer("a", 200).send("ADDED", "1").send("MODIFIED", "2")
		late := s.mount("b", "1")
		again := s.answer("a", 200).send("ADDED", "2")
		s.holds("2", late)
		assert.Equal(t, "7", again.URL.Query().Get("resourceVersion"))
	})
}

func TestNoWatchOutlivesTheTokensPod(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		a, b := s.mount("a", "1"), s.mount("b", "1")
		first := s.answer("a", 200).send("ADDED", "1")
		s.all.remove(a.Path)
		second := s.answer("b", 200).send("ADDED", "2")
		assert.Error(t, first.Context().Err())
		s.holds("1", a)
		s.holds("2", b)

		s.all.remove(b.Path)
		s.all.running.Wait()
		assert.Error(t, second.Context().Err())
	})
}

func TestARefusedTokenGivesWayToAnother(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		a, b := s.mount("a", "1"), s.mount("b", "1")
		s.answer("a", 401).end(nil)
		s.answer("b", 401).end(nil)
		s.all.renew(a.Path, "fresh")
		s.answer("fresh", 200).send("ADDED", "2")
		s.holds("2", a, b)
		assert.Empty(t, s.told())
	})
}

func TestFilesStayThroughEveryFailure(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		a := s.mount("a", "1")
		stream := s.answer("a", 200).send("ADDED", "1")
		_, _ = io.WriteString(stream.body, `{"type":"MODIFIED","object":{"data":{"k":"cut`)
		stream.end(nil)
		for _, code := range []int{503, 403, 404, 429} {
			s.answer("a", code).end(nil)
		}
		assert.Empty(t, s.told(), "an outage is no denial")

		stream = s.answer("a", 200).send("ADDED", "1").send("DELETED", "1").send("BOOKMARK", "")
		s.answer("a", 404).end(notFound)
		stream.send("BOOKMARK", "").end(map[string]any{"type": "ERROR", "object": denial})
		s.answer("a", 403).end(denial)
		s.holds("1", a)

		s.answer("a", 200).send("ADDED", "2")
		s.holds("2", a)
		assert.Equal(t, []string{reasonStale, reasonDenied, reasonCurrent}, s.told())
	})
}

func TestAWatchStaysOpenIfTheReasonForAbsenceIsUnknown(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		a := s.mount("a", "")
		stream := s.answer("a", 200).send("BOOKMARK", "")
		s.answer("a", 503).end(nil)
		stream.send("ADDED", "1")
		s.holds("1", a)
	})
}

func TestAWatchThatFellBehindIsNoOutage(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		a := s.mount("a", "1")
		s.answer("a", 200).send("ADDED", "1").end(map[string]any{"type": "ERROR", "object": map[string]int{"code": 410}})
		assert.Equal(t, none, a.cause)
		s.answer("a", 200).send("ADDED", "2")
		s.holds("2", a)
	})
}

func TestASilentWatchIsReplaced(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		a := s.mount("a", "1")
		<-s.answer("a", 200).send("ADDED", "1").Context().Done()
		s.answer("a", 200).send("ADDED", "2")
		s.holds("2", a)
	})
}

func TestAFailedWriteIsTriedAgainAndHoldsUpNoOther(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		a, b := s.mount("a", "1"), s.mount("b", "1")
		obstacle := filepath.Join(a.Path, "k")
		require.NoError(t, os.Mkdir(obstacle, 0o700))
		s.answer("a", 200).send("ADDED", "1")
		s.holds("1", b)
		require.NoError(t, os.Remove(obstacle))
		s.answer("a", 200).send("ADDED", "1")
		s.holds("1", a)
		assert.Equal(t, []string{reasonStale, reasonCurrent}, s.told())
	})
}

// This runs on the real clock, since synctest's stands still while a goroutine waits for a lock.
func TestASlowWriteHoldsUpNoOtherGroup(t *testing.T) {
	s := newScript(t)
	defer s.all.close()
	a, b, c, other := s.open("a"), s.open("b"), s.open("c"), s.open("d", inOtherNamespace)
	s.all.add(a, "1")
	s.all.add(b, "1")
	_, f := s.all.find(a.Path)

	var waiting sync.WaitGroup
	defer waiting.Wait()
	f.mu.Lock() // as deliver does
	defer f.mu.Unlock()
	waiting.Go(func() { s.all.renew(a.Path, "fresh") })
	waiting.Go(func() { s.all.remove(b.Path) })
	waiting.Go(func() { s.all.add(c, "1") })
	require.Eventually(t, func() bool {
		removed, _ := s.all.find(b.Path)
		added, _ := s.all.find(c.Path)
		return removed == nil && added != nil
	}, time.Minute, time.Millisecond)

	s.all.add(other, "1")
	_, isFollowed := s.all.renew(other.Path, "fresh")
	assert.True(t, isFollowed)
	s.all.remove(other.Path)
}

func TestAFollowerRunsAgainForAVolumeThatJoinsAsTheLastLeaves(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		a := s.mount("a", "1")
		s.answer("a", 200).send("ADDED", "1")
		_, f := s.all.find(a.Path)
		f.volumes++ // as by an add that has yet to join
		s.all.remove(a.Path)
		s.all.running.Wait()
		f.volumes--

		b := s.mount("b", "1")
		s.answer("b", 200).send("ADDED", "2")
		s.holds("2", b)
	})
}

func TestANamespaceGetsOneTurnAndEveryDocumentNeedsOne(t *testing.T) {
	asDocument := func(v *volumeSpec) { v.Attributes.Kind.Kind = "VirtualResource" }
	inScript(t, func(t *testing.T, s *script) {
		slow := turn{of: s.all.api.turns, namespace: "team"}
		require.NoError(t, slow.take(t.Context()))
		a := s.mount("a", "", asDocument)
		stream := s.answer("a", 200).send("ADDED", "1")
		assert.NoFileExists(t, filepath.Join(a.Path, "k"))

		other := s.mount("b", "", asDocument, inOtherNamespace)
		s.answer("b", 200).send("ADDED", "2")
		s.holds("2", other)

		slow.release()
		synctest.Wait()
		s.holds("1", a)

		// The get that a bookmark causes must not wait for a turn of its own watch.
		stream.send("DELETED", "1").send("BOOKMARK", "")
		s.answer("a", 200).end(map[string]any{"data": map[string]string{"k": "3"}})
		stream.send("ADDED", "3")
		s.holds("3", a)
		assert.Empty(t, s.all.api.turns.gates)
	})
}

func TestARefusalThatLastsIsToldOnce(t *testing.T) {
	for _, code := range []int{401, 429} {
		inScript(t, func(t *testing.T, s *script) {
			s.mount("a", "1")
			for began := time.Now(); time.Since(began) < 2*refusalPatience; {
				if time.Since(began) < refusalPatience {
					require.Empty(t, s.notices, code)
				}
				s.answer("a", code).end(nil)
			}
			s.answer("a", 200).send("ADDED", "2")
			assert.Equal(t, []string{reasonStale, reasonCurrent}, s.told(), code)
		})
	}
}

func TestAnEventThatFoundNoRoomIsToldLater(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		s.mount("a", "1")
		s.isFull.Store(true)
		s.answer("a", 403).end(denial)
		s.isFull.Store(false)
		s.answer("a", 403).end(denial)
		assert.Equal(t, []string{reasonDenied}, s.told())

		s.isFull.Store(true)
		s.answer("a", 200).send("ADDED", "1")
		s.isFull.Store(false)
		s.answer("a", 200).send("ADDED", "1")
		assert.Equal(t, []string{reasonCurrent}, s.told())
	})
}

func TestAVolumeOverTheQuotaKeepsItsFilesUntilThereIsRoom(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		page := os.Getpagesize()
		s.quota.maxBytes = int64(2 * page)
		a, b := s.mount("a", "1"), s.mount("b", "1")
		s.answer("a", 200).send("ADDED", "1").send("MODIFIED", strings.Repeat("2", page+1))
		s.holds("1", a, b)
		s.all.remove(b.Path)
		s.answer("a", 200).send("ADDED", strings.Repeat("2", page+1))
		s.holds(strings.Repeat("2", page+1), a)
		assert.Equal(t, []string{reasonStale, reasonStale, reasonCurrent}, s.told())
	})
}
