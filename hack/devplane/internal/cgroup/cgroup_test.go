package cgroup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVersion1UsesTheCallersOwnCgroups(t *testing.T) {
	parents, err := Parents("/root", "3:name=systemd:/\n2:cpu,cpuacct:/job\n1:memory:/job/a:b\n0::/job\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"/root/systemd", "/root/cpu,cpuacct/job", "/root/memory/job/a:b", "/root/unified/job"}, parents)
}

func TestVersion2UsesTheNearestCgroupThatHandsDownTheControllers(t *testing.T) {
	root := t.TempDir()
	enable := func(path, controllers string) {
		require.NoError(t, os.MkdirAll(filepath.Join(root, path), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, path, "cgroup.subtree_control"), []byte(controllers+"\n"), 0o644))
	}
	const memberships = "0::/users/user/session\n"
	enable("users/user/session", "")
	enable("users/user", "cpu memory pids")
	enable("users", "cpu memory pids")
	enable("", "cpu memory pids")
	_, err := Parents(root, memberships)
	require.ErrorContains(t, err, "cgroup.subtree_control")

	for _, path := range []string{"", "users"} {
		enable(path, "cpuset cpu io memory pids")
		parents, err := Parents(root, memberships)
		require.NoError(t, err)
		assert.Equal(t, []string{filepath.Join(root, path)}, parents)
	}
}
