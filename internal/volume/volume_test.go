//go:build unix

package volume

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func open(t *testing.T, path string) *Directory {
	d, err := Open(path, 0o640)
	require.NoError(t, err)
	d.retention = 0
	t.Cleanup(d.Close)
	return d
}

func filesOf(texts map[string]string) map[string][]byte {
	files := map[string][]byte{}
	for name, text := range texts {
		files[name] = []byte(text)
	}
	return files
}

func write(t *testing.T, d *Directory, texts map[string]string) (changed bool) {
	t.Helper()
	changed, err := d.Write(filesOf(texts))
	require.NoError(t, err)
	return changed
}

// visible returns what a program sees, and how many entries are hidden from it.
func visible(t *testing.T, d *Directory) (texts map[string]string, hidden int) {
	entries, err := os.ReadDir(d.path)
	require.NoError(t, err)
	texts = map[string]string{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "..") {
			hidden++
			continue
		}
		content, err := os.ReadFile(d.join(entry.Name()))
		require.NoError(t, err)
		texts[entry.Name()] = string(content)
	}
	return texts, hidden
}

func requireHolds(t *testing.T, d *Directory, want map[string]string) {
	t.Helper()
	d.removals.Wait()
	texts, hidden := visible(t, d)
	require.Equal(t, want, texts)
	require.Equal(t, 2, hidden, "only ..data and one generation")
}

func TestKeysComeChangeAndGo(t *testing.T) {
	d := open(t, filepath.Join(t.TempDir(), "new", "dir"))
	for _, texts := range []map[string]string{{}, {"a": "1", ".b": "\x00\xff", "c": ""}, {"a": "2", ".b": "\x00\xff", "c": ""}, {"a": "2", "d": "3"}, {}} {
		assert.True(t, write(t, d, texts))
		requireHolds(t, d, texts)
		generation, err := d.generation()
		require.NoError(t, err)
		assert.False(t, write(t, d, texts))
		assert.DirExists(t, d.join(generation))
	}
}

func TestDriftIsUndone(t *testing.T) {
	d, texts := open(t, t.TempDir()), map[string]string{"a": "1"}
	write(t, d, texts)
	for name, disturb := range map[string]func() error{
		"edited":       func() error { return os.WriteFile(d.join("a"), []byte("2"), 0) },
		"opened up":    func() error { return os.Chmod(d.join("a"), 0o666) },
		"link removed": func() error { return os.Remove(d.join("a")) },
		"file removed": func() error { return os.Remove(d.join(dataLink, "a")) },
		"data removed": func() error { return os.Remove(d.join(dataLink)) },
	} {
		require.NoError(t, disturb())
		assert.True(t, write(t, d, texts), name)
		requireHolds(t, d, texts)
		info, err := os.Stat(d.join("a"))
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o640), info.Mode())
	}
}

func TestWhatACrashLeftIsSwept(t *testing.T) {
	d, texts := open(t, t.TempDir()), map[string]string{"a": "1"}
	write(t, d, texts)
	require.NoError(t, os.MkdirAll(d.join(ownPrefix+"1", "half"), 0o700))
	require.NoError(t, os.Symlink(ownPrefix+"1", d.join(ownPrefix+"1.link")))
	require.NoError(t, os.Symlink("..data/gone", d.join("gone")))
	assert.False(t, write(t, d, texts))
	requireHolds(t, d, texts)
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	d := open(t, t.TempDir())
	require.NoError(t, os.WriteFile(d.join("mine"), []byte("kept"), 0o600))
	require.NoError(t, os.Symlink("mine", d.join("my-link")))
	write(t, d, map[string]string{"a": "1"})
	for name, message := range map[string]string{
		"mine": "was not written by", "my-link": "was not written by",
		"../up": "cannot name a file", "a/b": "cannot name a file", "..data": "cannot name a file", ".": "cannot name a file", "": "cannot name a file",
	} {
		changed, err := d.Write(filesOf(map[string]string{"a": "2", name: "x"}))
		assert.False(t, changed)
		assert.ErrorContains(t, err, message, name)
		requireHolds(t, d, map[string]string{"a": "1", "mine": "kept", "my-link": "kept"})
	}
}

func TestAKubeletsVolumeIsRefused(t *testing.T) {
	path := t.TempDir()
	require.NoError(t, os.Symlink("..2026_01_02_03_04_05.123", filepath.Join(path, dataLink)))
	_, err := Open(path, 0o644)
	assert.ErrorIs(t, err, ErrForeign)
}

func TestOneWriterAtATime(t *testing.T) {
	first := open(t, t.TempDir())
	write(t, first, map[string]string{"a": "1"})
	_, err := Open(first.path, 0o640)
	assert.ErrorContains(t, err, "another kubectl mirage mount")
	first.Close()
	assert.False(t, write(t, open(t, first.path), map[string]string{"a": "1"}))
}

func TestAReaderNeverSeesAMixture(t *testing.T) {
	d := open(t, t.TempDir())
	version := func(i int) map[string]string {
		text := strings.Repeat(fmt.Sprintf("%04d", i), 4096)
		return map[string]string{"a": text, "b": text}
	}
	write(t, d, version(0))
	const last = 50
	done := make(chan struct{})
	defer func() { <-done }()
	go func() {
		defer close(done)
		for i := 1; i <= last; i++ {
			_, err := d.Write(filesOf(version(i)))
			assert.NoError(t, err)
		}
	}()
	for seen := ""; seen != version(last)["a"] && !t.Failed(); {
		generation, err := os.Readlink(d.join(dataLink))
		require.NoError(t, err)
		a, errA := os.ReadFile(d.join(generation, "a"))
		b, errB := os.ReadFile(d.join(generation, "b"))
		if errA != nil || errB != nil {
			current, err := os.Readlink(d.join(dataLink))
			require.NoError(t, err)
			require.NotEqual(t, generation, current, "a file of the present generation is missing")
			continue
		}
		seen = string(a)
		require.Len(t, seen, 4*4096)
		require.True(t, seen == string(b), "two versions at once")
	}
}

// An open follows ..data and then looks for the file, and a swap can come in between.
func TestAReplacedGenerationStaysForAMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := open(t, t.TempDir())
		d.retention = retention
		write(t, d, map[string]string{"a": "1"})
		followed, err := d.generation()
		require.NoError(t, err)
		for _, text := range []string{"2", "3", "3"} {
			write(t, d, map[string]string{"a": text})
			content, err := os.ReadFile(d.join(followed, "a"))
			require.NoError(t, err)
			assert.Equal(t, "1", string(content))
		}
		d.Close()
		_, hidden := visible(t, d)
		assert.Equal(t, 2, hidden, "only ..data and one generation")
	})
}
