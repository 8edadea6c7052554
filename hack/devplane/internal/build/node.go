package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Node has the paths of what only a plane with a node needs.
type Node struct {
	// Dir is what hack/fetch-node.sh filled.
	Dir  string
	Helm string
}

// Node fetches what is missing. If the directory assets has a directory "node", that is used as it is.
func (b Builder) Node(ctx context.Context, assets string) (node Node, err error) {
	lock, err := b.lock("node")
	if err != nil {
		return node, err
	}
	defer lock.Close()
	if node.Helm, err = b.script(ctx, "tool.sh", "helm"); err != nil {
		return node, err
	}
	node.Dir = filepath.Join(assets, "node")
	if _, err := os.Stat(node.Dir); assets != "" && err == nil {
		return node, nil
	}
	node.Dir = filepath.Join(b.binDir(), "node")
	_, err = b.script(ctx, "fetch-node.sh", node.Dir)
	return node, err
}

func (b Builder) script(ctx context.Context, name, argument string) (string, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(b.Root, "hack", name), argument)
	cmd.Stderr = b.Progress
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("hack/%s: %w", name, err)
	}
	return strings.TrimSpace(string(output)), nil
}

var commandPackage = regexp.MustCompile(`\./cmd/[-\w]+`)

// Shipped builds the programs that the Dockerfile names, and returns their paths. The C linker makes
// them static: turning cgo off, as the Dockerfile does, would compile every package a second time.
func (b Builder) Shipped(ctx context.Context) ([]string, error) {
	dockerfile, err := os.ReadFile(filepath.Join(b.Root, "Dockerfile"))
	if err != nil {
		return nil, err
	}
	packages := slices.Compact(slices.Sorted(slices.Values(commandPackage.FindAllString(string(dockerfile), -1))))
	if len(packages) == 0 {
		return nil, errors.New("the Dockerfile names no package under ./cmd")
	}
	var paths []string
	for _, pkg := range packages {
		path, err := b.product(ctx, filepath.Join("static", filepath.Base(pkg)), pkg, "1 minute", "-s -linkmode=external -extldflags=-static")
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
