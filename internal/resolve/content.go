package resolve

import (
	"encoding/json"
	"slices"
	"strings"
	"weak"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/format"
	"github.com/kubemirage/kubemirage/internal/model/kinds"
)

// content is what a Result holds only as JSON. A VirtualConfigMap has text and binary,
// a VirtualSecret binary, and any other kind json. text and binary are sorted by key.
type content struct {
	annotations  map[string]string
	text, binary []document.Member
	json         []byte
}

// encode stores the content, with the result's labels, type and status.
func (r *Result) encode(c content) {
	e := newEncoder()
	defer e.close()
	e.object(`,"labels":`, document.FromData(r.Labels, nil).Members(), false, "")
	e.object(`,"annotations":`, document.FromData(c.annotations, nil).Members(), false, "")
	r.metadataJSON = e.take()

	switch r.kind {
	case kinds.ConfigMap:
		e.object(`"data":`, c.text, false, ",")
		e.object(`"binaryData":`, c.binary, true, ",")
	case kinds.Secret:
		e.object(`"data":`, c.binary, true, ",")
		e.raw(`"type":`)
		e.value(r.Type)
		e.raw(",")
	default:
		e.raw(`"data":`)
		e.buffer.Write(c.json)
		e.raw(",")
	}
	// The status names the definition, so it must not be part of a piece that others could share.
	e.cut()
	e.raw(`"status":`)
	e.value(r.status)
	r.contentJSON, r.shared = e.take(), e.shared
}

// decoded is a result's content as programs use it.
type decoded struct {
	annotations map[string]string
	// data is what a chain reads.
	data *document.Value
}

// decode undoes encode. Callers share what it returns until the next garbage collection.
func (r *Result) decode() *decoded {
	r.decoding.Lock()
	defer r.decoding.Unlock()
	if known := r.decoded.Value(); known != nil {
		return known
	}
	d := &decoded{annotations: r.Annotations()}
	switch r.kind {
	case kinds.ConfigMap:
		object := unmarshal[struct {
			Data       map[string]string
			BinaryData map[string][]byte
		}]("", r.contentJSON)
		d.data = r.layout.restore(document.FromData(object.Data, object.BinaryData))
	case kinds.Secret:
		d.data = r.layout.restore(document.FromSecretData(unmarshal[struct{ Data map[string][]byte }]("", r.contentJSON).Data))
	default:
		var err error
		if d.data, err = format.ParseJSON(r.structuredJSON()); err != nil {
			// Only a schema's defaults could have made the document too deep to read back.
			d.data = document.NewMap(nil)
		}
	}
	r.decoded = weak.Make(d)
	return d
}

func (r *Result) structuredJSON() []byte {
	return unmarshal[struct{ Data json.RawMessage }]("", r.contentJSON).Data
}

// Annotations decodes the result's annotations.
func (r *Result) Annotations() map[string]string {
	if len(r.metadataJSON) == 0 {
		return nil
	}
	return unmarshal[struct{ Annotations map[string]string }](`"":0`, r.metadataJSON).Annotations
}

// unmarshal reads members that encode wrote, and so cannot fail.
func unmarshal[T any](lead string, pieces []string) (value T) {
	_ = json.Unmarshal([]byte(strings.Join(slices.Concat([]string{"{", lead}, pieces, []string{"}"}), "")), &value)
	return value
}

// cloneMap copies the strings too, since a short one can keep alive the file that it was cut from.
func cloneMap(entries map[string]string) map[string]string {
	if len(entries) == 0 {
		return nil
	}
	cloned := make(map[string]string, len(entries))
	for key, value := range entries {
		cloned[strings.Clone(key)] = strings.Clone(value)
	}
	return cloned
}
