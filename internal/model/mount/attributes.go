package mount

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kubemirage/kubemirage/internal/model/glob"
)

// The keys of a volume's volumeAttributes.
const (
	AttributeKind     = "kind"
	AttributeName     = "name"
	AttributeKeys     = "keys"
	AttributeMode     = "mode"
	AttributeOptional = "optional"

	// KubeletPrefix begins the attributes that the kubelet adds.
	KubeletPrefix = "csi.storage.k8s.io/"
)

// maxKeys bounds the work of matching, which is done for each key of each change.
const maxKeys = 64

var (
	attributeNames = []string{AttributeKind, AttributeName, AttributeKeys, AttributeMode, AttributeOptional}
	keyPattern     = regexp.MustCompile(`^[-._a-zA-Z0-9*?]{1,253}$`)
)

// Attributes say what a volume holds.
type Attributes struct {
	Object
	// Keys are globs of the keys that become files. None means all.
	Keys []string
	// Mode is the files' permissions.
	Mode fs.FileMode
	// Optional lets the Pod start without the object, or without some of Keys.
	Optional bool
}

// ParseAttributes reads a volume's volumeAttributes, and fills in the defaults. It passes over those of the kubelet.
func ParseAttributes(attributes map[string]string) (Attributes, error) {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if !slices.Contains(attributeNames, name) && !strings.HasPrefix(name, KubeletPrefix) {
			return Attributes{}, fmt.Errorf("volumeAttributes: unknown attribute %.100q; there are %s", name, strings.Join(attributeNames, ", "))
		}
	}
	value := func(name, fallback string) string { return cmp.Or(strings.TrimSpace(attributes[name]), fallback) }

	object, objectErr := parseObject(value(AttributeKind, "VirtualConfigMap"), value(AttributeName, ""))
	keys, keysErr := parseKeys(value(AttributeKeys, ""))
	mode, modeErr := parseMode(value(AttributeMode, "0644"))
	optional, optionalErr := strconv.ParseBool(value(AttributeOptional, "false"))
	if optionalErr != nil {
		optionalErr = fmt.Errorf(`optional %.100q must be "true" or "false"`, attributes[AttributeOptional])
	}
	if err := cmp.Or(objectErr, keysErr, modeErr, optionalErr); err != nil {
		return Attributes{}, fmt.Errorf("volumeAttributes: %w", err)
	}
	return Attributes{Object: object, Keys: keys, Mode: mode, Optional: optional}, nil
}

func parseKeys(text string) ([]string, error) {
	if text == "" {
		return nil, nil
	}
	keys := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(keys) == 0 || len(keys) > maxKeys {
		return nil, fmt.Errorf("keys must list from 1 to %d keys or globs, and has %d", maxKeys, len(keys))
	}
	for _, key := range keys {
		if !keyPattern.MatchString(key) {
			return nil, fmt.Errorf(`keys has %.100q, which is no key or glob; write them as in "app.yaml, *.pem"`, key)
		}
	}
	return keys, nil
}

// parseMode refuses a mode that gives someone a right but not that of reading. This catches the decimal numbers
// that kubectl prints for defaultMode, such as 420.
func parseMode(text string) (fs.FileMode, error) {
	mode, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 9)
	isSensible := err == nil && mode&0o400 != 0
	for _, rights := range []uint64{mode >> 3 & 7, mode & 7} {
		isSensible = isSensible && (rights == 0 || rights&4 != 0)
	}
	if !isSensible {
		return 0, fmt.Errorf(`mode %.100q must be octal permissions for reading, such as "0440"`, text)
	}
	return fs.FileMode(mode), nil
}

// Select returns those of an object's keys that the volume holds. Unless the volume is optional,
// a key that is named in full must be there.
func (a Attributes) Select(keys []string) ([]string, error) {
	if len(a.Keys) == 0 {
		return keys, nil
	}
	for _, key := range a.Keys {
		if !a.Optional && !strings.ContainsAny(key, "*?") && !slices.Contains(keys, key) {
			return nil, fmt.Errorf(`%s has no key %q: add it to a source, take it out of the volume's keys, or set optional: "true"`, a.Object, key)
		}
	}
	var selected []string
	var meter glob.Meter
	for _, key := range keys {
		if meter.MatchAny(a.Keys, key) {
			selected = append(selected, key)
		}
		if meter.Exhausted() {
			return nil, fmt.Errorf("matching the volume's keys against those of %s takes too long: use fewer or shorter globs", a.Object)
		}
	}
	return selected, nil
}
