package driver

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func holdsNothing(string) int64 { return 0 }

func volumeAt(namespace, path string) *volumeSpec {
	return &volumeSpec{Path: path, Pod: pod{Namespace: namespace}}
}

func TestFilesCountInWholePages(t *testing.T) {
	page := os.Getpagesize()
	files := map[string][]byte{"empty": nil, "byte": {1}, "page": make([]byte, page), "more": make([]byte, page+1), strings.Repeat("n", 200): {1}}
	assert.Equal(t, int64((1+1+1+2+2)*page), sizeOf(files))
}

func TestVolumesAreCountedForEachNamespace(t *testing.T) {
	q := newQuota(1, 100, holdsNothing)
	a, b, other := volumeAt("team", "a"), volumeAt("team", "b"), volumeAt("other", "c")
	require.NoError(t, q.add(a, false))
	assert.ErrorContains(t, q.add(b, false), "--max-volumes-per-namespace")
	require.NoError(t, q.add(other, false))
	require.NoError(t, q.add(b, true), "a Pod is using it")
	for _, spec := range []*volumeSpec{a, b, other} {
		q.remove(spec)
	}
	assert.Empty(t, q.byNamespace)
}

func TestAResumedVolumeCountsAndMayShrink(t *testing.T) {
	held := map[string]int64{"resumed": 101}
	q := newQuota(10, 100, func(path string) int64 { return held[path] })
	resumed, fresh, other := volumeAt("team", "resumed"), volumeAt("team", "fresh"), volumeAt("other", "other")
	for _, spec := range []*volumeSpec{resumed, fresh, other} {
		require.NoError(t, q.add(spec, spec == resumed))
	}
	assert.ErrorContains(t, q.reserve(fresh, 1), "--max-mib-per-namespace")
	assert.NoError(t, q.reserve(other, 100))
	assert.NoError(t, q.reserve(resumed, 90))
	assert.NoError(t, q.reserve(fresh, 1))
}

func TestReplacedFilesCountUntilTheyAreGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var held int64
		q, a := newQuota(10, 100, func(string) int64 { return held }), volumeAt("team", "a")
		require.NoError(t, q.add(a, false))
		require.NoError(t, q.reserve(a, 100))
		require.NoError(t, q.reserve(a, 100), "a namespace at its limit can change")
		held = 200
		assert.ErrorContains(t, q.reserve(a, 100), "close old files")
		held = 100
		<-time.After(maxPause)
		assert.NoError(t, q.reserve(a, 100))
	})
}
