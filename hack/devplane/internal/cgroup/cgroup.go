// Package cgroup makes and removes the cgroups that hold a plane with a node.
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Root is where Linux mounts the hierarchies.
const Root = "/sys/fs/cgroup"

// kubeletControllers are those without which a kubelet does not start.
var kubeletControllers = []string{"cpu", "cpuset", "memory", "pids"}

// Parents returns, for each hierarchy under root, the directory in which a process may make a node's cgroup.
// memberships is that process's /proc/self/cgroup. In version 1 they are its own cgroups, so that its limits hold.
func Parents(root, memberships string) ([]string, error) {
	if own, unified := strings.CutPrefix(strings.TrimSpace(memberships), "0::"); unified && !strings.Contains(own, "\n") {
		parent, err := delegating(root, own)
		return []string{parent}, err
	}
	var parents []string
	for line := range strings.Lines(memberships) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, own, _ := strings.Cut(rest, ":")
		hierarchy := strings.TrimPrefix(controllers, "name=")
		if hierarchy == "" {
			hierarchy = "unified"
		}
		parents = append(parents, filepath.Join(root, hierarchy, own))
	}
	return parents, nil
}

// delegating finds the nearest cgroup of version 2 that hands down the controllers. One with processes in it cannot.
func delegating(root, own string) (string, error) {
	for path := own; ; path = filepath.Dir(path) {
		enabled, err := os.ReadFile(filepath.Join(root, path, "cgroup.subtree_control"))
		if err != nil {
			return "", err
		}
		lacks := func(controller string) bool { return !slices.Contains(strings.Fields(string(enabled)), controller) }
		if !slices.ContainsFunc(kubeletControllers, lacks) {
			return filepath.Join(root, path), nil
		}
		if path == "/" {
			return "", fmt.Errorf("the kubelet needs the controllers %v, and no cgroup from %s upwards has them all in cgroup.subtree_control", kubeletControllers, own)
		}
	}
}

// Create makes a cgroup that processes can join.
func Create(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	// In version 1, a new cpuset has no processor and no memory.
	for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
		inherited, err := os.ReadFile(filepath.Join(filepath.Dir(dir), name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), inherited, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Remove removes a cgroup with all below it, if it exists. It waits for processes that are still ending.
func Remove(dir string) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := removeTree(dir); !errors.Is(err, syscall.EBUSY) || time.Now().After(deadline) {
			return err
		}
	}
}

func removeTree(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if err := removeTree(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return os.Remove(dir)
}
