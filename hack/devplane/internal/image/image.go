// Package image writes container images as archives that containerd imports, with no engine or registry.
package image

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
)

// Image holds static programs and an empty /tmp.
type Image struct {
	Repository string
	// Programs are files of this machine. They keep their names, in the directory BinDir.
	Programs []string
	BinDir   string
	// Aliases are more names for the first program.
	Aliases []string
	Config  Config
}

// Config says how a container of the image runs.
type Config struct {
	User                 string
	Env, Entrypoint, Cmd []string
}

// Write writes the archive. The image has two tags: "dev", and the one returned, which changes with its content.
func (i Image) Write(w io.Writer) (tag string, err error) {
	layer, err := i.layer()
	if err != nil {
		return "", err
	}
	config, err := json.Marshal(map[string]any{
		"os": "linux", "architecture": runtime.GOARCH, "config": i.Config,
		"rootfs": map[string]any{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
	})
	if err != nil {
		return "", err
	}
	tag = fmt.Sprintf("dev-%.6x", sha256.Sum256(config))
	manifest, err := json.Marshal([]map[string]any{{
		"Config": "config.json", "Layers": []string{"layer.tar"}, "RepoTags": []string{i.Repository + ":dev", i.Repository + ":" + tag},
	}})
	if err != nil {
		return "", err
	}
	archive := tar.NewWriter(w)
	return tag, errors.Join(add(archive, "layer.tar", layer), add(archive, "config.json", config), add(archive, "manifest.json", manifest), archive.Close())
}

func (i Image) layer() ([]byte, error) {
	var content bytes.Buffer
	layer := tar.NewWriter(&content)
	errs := []error{layer.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777})}
	for _, file := range i.Programs {
		program, err := os.ReadFile(file)
		errs = append(errs, err, add(layer, path.Join(i.BinDir, filepath.Base(file)), program))
	}
	for _, alias := range i.Aliases {
		link := &tar.Header{Typeflag: tar.TypeSymlink, Name: path.Join(i.BinDir, alias), Linkname: filepath.Base(i.Programs[0])}
		errs = append(errs, layer.WriteHeader(link))
	}
	errs = append(errs, layer.Close())
	return content.Bytes(), errors.Join(errs...)
}

func add(archive *tar.Writer, name string, content []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}
