package plugin

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubemirage/kubemirage/internal/offline/load"
)

var manifestExtensions = []string{"yaml", "yml", "json"}

// errNoObject keeps the empty output of a command that failed earlier in a pipe from passing for a clean report.
var errNoObject = errors.New("the input holds no object")

// fileFlags are kubectl's -f and -R.
type fileFlags struct {
	paths     []string
	recursive bool
}

func addFileFlags(cmd *cobra.Command) *fileFlags {
	f := &fileFlags{}
	cmd.Flags().StringSliceVarP(&f.paths, "filename", "f", nil, "A file, a directory, or - for standard input; may be repeated")
	cmd.Flags().BoolVarP(&f.recursive, "recursive", "R", false, "Read the directories within a directory too")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", manifestExtensions...))
	return f
}

func (f *fileFlags) read(cmd *cobra.Command) ([]load.File, error) {
	if len(f.paths) == 0 {
		return nil, usageError(cmd, "name the manifests with -f")
	}
	var files []load.File
	for _, path := range f.paths {
		if path == "-" {
			content, err := io.ReadAll(cmd.InOrStdin())
			if err != nil {
				return nil, err
			}
			files = append(files, load.File{Name: "stdin", Content: content})
			continue
		}
		names, err := f.expand(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			content, err := os.ReadFile(name)
			if err != nil {
				return nil, err
			}
			files = append(files, load.File{Name: name, Content: content})
		}
	}
	return files, nil
}

func (f *fileFlags) expand(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil // Reading it says what is wrong.
	}
	names, err := f.manifestsIn(path)
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s holds no file that ends in .yaml, .yml or .json; -R reads the directories within it", path)
	}
	return names, err
}

// manifestsIn leaves out what is hidden, such as an editor's lock files, and kustomizations, which are not objects.
func (f *fileFlags) manifestsIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		path, name := filepath.Join(dir, entry.Name()), strings.ToLower(entry.Name())
		switch {
		case strings.HasPrefix(name, ".") || strings.HasPrefix(name, "kustomization.") || entry.IsDir() && !f.recursive:
		case entry.IsDir():
			within, err := f.manifestsIn(path)
			if err != nil {
				return nil, err
			}
			names = append(names, within...)
		case slices.Contains(manifestExtensions, strings.TrimPrefix(filepath.Ext(name), ".")):
			names = append(names, path)
		}
	}
	return names, nil
}
