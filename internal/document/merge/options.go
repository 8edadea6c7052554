// Package merge layers documents into one, and can say which source set each
// field. It is pure: the same layers and options always give the same bytes.
//
// Pick turns a source into a Layer, Merge joins the layers into a Result, and
// the Result is finished with Text or JSON. Every error is a *document.Error.
package merge

import (
	"cmp"

	"github.com/kubemirage/kubemirage/internal/document"
	"github.com/kubemirage/kubemirage/internal/document/format"
	"github.com/kubemirage/kubemirage/internal/model/glob"
)

// Options mirror a definition's `merge`, with the API's values as strings. The
// zero value of each field is its default.
type Options struct {
	OnConflict  OnConflict
	Lists       Lists
	ListKey     string
	Nulls       Nulls
	EmptyValues EmptyValues
	Types       Types
	Files       []FileRule

	// MaxBytes limits the result, and each file with its aliases expanded.
	// The default is document.MaxBytes.
	MaxBytes int
	// Cache, if set, saves parsing a file that another merge has just parsed.
	Cache *Cache
	// Globs, if set, meters the matching of Files. The caller must check it.
	Globs *glob.Meter
}

// OnConflict decides between two values at one path.
type OnConflict string

// The values of OnConflict.
const (
	LastWins  OnConflict = "LastWins"
	FirstWins OnConflict = "FirstWins"
	Fail      OnConflict = "Fail"
)

// Lists says how two lists at one path are joined.
type Lists string

// The values of Lists.
const (
	Replace Lists = "Replace"
	Append  Lists = "Append"
	Union   Lists = "Union"
	ByIndex Lists = "ByIndex"
	ByKey   Lists = "ByKey"
)

// Nulls says whether a winning null removes its key.
type Nulls string

// The values of Nulls.
const (
	Remove Nulls = "Remove"
	Keep   Nulls = "Keep"
)

// EmptyValues says whether null, false, 0, "" and [] can win over other values.
type EmptyValues string

// The values of EmptyValues.
const (
	Override EmptyValues = "Override"
	Skip     EmptyValues = "Skip"
)

// Types says whether values of different kinds may meet at one path.
type Types string

// The values of Types.
const (
	Loose  Types = "Loose"
	Strict Types = "Strict"
)

// FileRule gives a format to the keys that match a glob.
type FileRule struct {
	Key    string
	Format format.Format
}

func (o *Options) formatOf(key string) format.Format {
	for _, rule := range o.Files {
		if o.Globs.Match(rule.Key, key) {
			return rule.Format
		}
	}
	return format.ForName(key)
}

func (o *Options) setDefaults() {
	o.ListKey = cmp.Or(o.ListKey, "name")
	o.MaxBytes = cmp.Or(o.MaxBytes, document.MaxBytes)
}
