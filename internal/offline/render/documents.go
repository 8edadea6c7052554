package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/format"
)

// File is YAML or JSON with any number of objects and Lists in it.
type File struct {
	// Name is what errors call it.
	Name    string
	Content []byte
}

// manifest is one object of a File.
type manifest struct {
	unstructured.Unstructured
	// place is the file, the line at which the document begins, and the position in a List.
	place string
}

func (m *manifest) String() string {
	return strings.TrimSpace(m.GetKind() + " " + strings.TrimPrefix(m.GetNamespace()+"/"+m.GetName(), "/"))
}

func (m *manifest) fault(err error) error { return fmt.Errorf("%s: %s: %w", m.place, m, err) }

// piece is one document's text, and the line of the file on which that begins.
type piece struct {
	text string
	line int
}

// maxDocumentBytes bounds a document with its aliases expanded. It leaves room for a List of a whole cluster.
const maxDocumentBytes = 256 << 20

// Objects returns those of the file as they are written, whatever their kinds.
func (f File) Objects() ([]*unstructured.Unstructured, error) {
	manifests, err := f.manifests()
	objects := make([]*unstructured.Unstructured, len(manifests))
	for i, m := range manifests {
		objects[i] = &m.Unstructured
	}
	return objects, err
}

// manifests reads a file as kubectl does, except that it refuses a duplicate key.
func (f File) manifests() ([]*manifest, error) {
	content, fault := format.YAML.Decode(string(f.Content))
	if fault != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, fault)
	}
	pieces, isJSON := splitJSON([]byte(content))
	if !isJSON {
		pieces = splitYAML(content)
	}
	var all []*manifest
	for _, p := range pieces {
		value, err := p.decode(isJSON)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		if value == nil {
			continue
		}
		if all, err = appendObjects(all, value, fmt.Sprintf("%s:%d", f.Name, p.line)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// splitJSON reports false unless content is a row of JSON values.
func splitJSON(content []byte) ([]piece, bool) {
	var pieces []piece
	decoder := json.NewDecoder(bytes.NewReader(content))
	for line, counted := 1, 0; ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return pieces, errors.Is(err, io.EOF)
		}
		start := int(decoder.InputOffset()) - len(raw)
		line, counted = line+bytes.Count(content[counted:start], []byte("\n")), start
		pieces = append(pieces, piece{string(raw), line})
	}
}

// marker starts or ends a YAML document. Joining files with cat can leave a byte order mark before it.
var marker = regexp.MustCompile(`^\x{FEFF}?(---|\.\.\.)(\s|$)`)

func splitYAML(content string) []piece {
	var pieces []piece
	var text strings.Builder
	number, first := 0, 1
	for line := range strings.Lines(content) {
		number++
		if end := marker.FindStringIndex(line); end != nil {
			pieces = append(pieces, piece{text.String(), first})
			text.Reset()
			if line, first = line[end[1]:], number; line == "" {
				first++
			}
		} else if strings.HasPrefix(line, "%YAML ") {
			line = "\n"
		}
		text.WriteString(line)
	}
	return append(pieces, piece{text.String(), first})
}

func (p piece) decode(isJSON bool) (value any, err error) {
	raw := []byte(p.text)
	if !isJSON {
		if raw, err = p.toJSON(); err != nil {
			return nil, err
		}
	}
	duplicates, err := kjson.UnmarshalStrict(raw, &value, kjson.DisallowDuplicateFields)
	if err != nil {
		return nil, fmt.Errorf("line %d: the document nests too deeply, or holds a number that is out of range", p.line)
	}
	if len(duplicates) > 0 {
		return nil, fmt.Errorf("line %d: %w", p.line, duplicates[0])
	}
	return value, nil
}

// toJSON parses twice: package format finds and places faults, and kubectl's library says what a cluster would get.
func (p piece) toJSON() ([]byte, error) {
	mayBeSecret := strings.Contains(p.text, "Secret")
	_, err := format.YAML.Parse(p.text, maxDocumentBytes)
	if fault, ok := errors.AsType[*document.Error](err); ok {
		fault.Line = max(fault.Line, 1) + p.line - 1
		if mayBeSecret {
			return nil, fault
		}
		return nil, errors.New(fault.Detailed())
	}
	raw, err := yaml.YAMLToJSON([]byte(p.text))
	switch {
	case err == nil:
		return raw, nil
	case mayBeSecret:
		return nil, fmt.Errorf("line %d: the document has no form in JSON; check its keys, tags and aliases", p.line)
	}
	return nil, fmt.Errorf("the document at line %d: %w", p.line, err)
}

func appendObjects(all []*manifest, value any, place string) ([]*manifest, error) {
	fields, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s: this is not a Kubernetes object: it must be a map with apiVersion and kind", place)
	}
	m := &manifest{Unstructured: unstructured.Unstructured{Object: fields}, place: place}
	for _, field := range []string{"apiVersion", "kind"} {
		if text, _ := fields[field].(string); text == "" {
			return nil, fmt.Errorf("%s: %s is not set", place, field)
		}
	}
	itemKind, isList := strings.CutSuffix(m.GetKind(), "List")
	if !isList || itemKind != "" && m.GetName() != "" {
		return append(all, m), nil
	}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if field != "apiVersion" && field != "kind" && field != "metadata" && field != "items" {
			return nil, m.fault(fmt.Errorf("unknown field %q", field))
		}
	}
	items, ok := fields["items"].([]any)
	if !ok && fields["items"] != nil {
		return nil, m.fault(errors.New("items must be a list"))
	}
	for i, item := range items {
		// The API's own lists, such as a ConfigMapList, do not repeat the kind in each item.
		if fields, ok := item.(map[string]any); ok && itemKind != "" && fields["kind"] == nil {
			fields["apiVersion"], fields["kind"] = m.GetAPIVersion(), itemKind
		}
		var err error
		if all, err = appendObjects(all, item, fmt.Sprintf("%s, items[%d]", place, i)); err != nil {
			return nil, err
		}
	}
	return all, nil
}
