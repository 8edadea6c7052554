package registry

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// yamlWriter turns a JSON object into block YAML as it comes, and keeps the order of its keys. The YAML
// libraries build a tree first, which takes up to 150 times the size of the JSON.
type yamlWriter struct {
	out func(string)
	lexer
	levels []yamlLevel
	// opened is true just after a bracket, when it is not yet known whether anything is inside.
	opened bool
	// afterKey is true between a key's colon and its value.
	afterKey bool
	// scalar is the start of the one being read. Once that is long, the rest is written as it comes.
	scalar string
	long   bool
}

type yamlLevel struct {
	isList bool
	spaces int
}

// shortScalar is well under the 1,024 characters that YAML allows a key with no question mark, even once it is escaped.
const shortScalar = 128

func (w *yamlWriter) write(piece string) {
	for piece != "" {
		token, mark := w.next(piece)
		piece = piece[len(token):]
		closes, empty := mark == '}' || mark == ']', w.opened
		if w.opened && !closes {
			w.beginEntry(w.afterKey)
		}
		w.opened = false
		if mark == 0 {
			w.addToScalar(token)
			continue
		}
		wasLong := w.endScalar()
		switch mark {
		case '{', '[':
			w.open(mark == '[')
		case ',':
			w.beginEntry(true)
		case ':':
			if wasLong {
				newLine(w.out, w.level().spaces)
			}
			w.out(":")
			w.afterKey = true
		default:
			w.close(empty)
		}
	}
}

func (w *yamlWriter) level() yamlLevel { return w.levels[len(w.levels)-1] }

func (w *yamlWriter) open(isList bool) {
	level := yamlLevel{isList: isList}
	if len(w.levels) > 0 {
		level.spaces = w.level().spaces
		// As in kubectl's YAML, a list is level with its key.
		if !isList || !w.afterKey {
			level.spaces += 2
		}
	}
	w.levels, w.opened = append(w.levels, level), true
}

func (w *yamlWriter) close(empty bool) {
	if empty && w.level().isList {
		w.value("[]")
	} else if empty {
		w.value("{}")
	}
	w.levels = w.levels[:len(w.levels)-1]
}

func (w *yamlWriter) beginEntry(onNewLine bool) {
	if onNewLine {
		newLine(w.out, w.level().spaces)
	}
	if w.level().isList {
		w.out("- ")
	}
	w.afterKey = false
}

func (w *yamlWriter) value(text string) {
	if w.afterKey {
		w.out(" ")
	}
	w.afterKey = false
	w.escape(text)
}

func (w *yamlWriter) addToScalar(token string) {
	if !w.long && len(w.scalar)+len(token) <= shortScalar {
		w.scalar += token
		return
	}
	if !w.long && !w.afterKey && !w.level().isList {
		w.out("? ")
	}
	w.value(w.scalar)
	w.escape(token)
	w.scalar, w.long = "", true
}

var (
	word = regexp.MustCompile(`^"[A-Za-z][\w./-]*"$`)
	// keyword is a word that YAML 1.1 does not read as a string.
	keyword = regexp.MustCompile(`^(?i)"(y|n|yes|no|on|off|true|false|null)"$`)
)

func (w *yamlWriter) endScalar() (wasLong bool) {
	if word.MatchString(w.scalar) && !keyword.MatchString(w.scalar) {
		w.value(strings.Trim(w.scalar, `"`))
	} else if w.scalar != "" {
		w.value(w.scalar)
	}
	wasLong, w.scalar, w.long = w.long, "", false
	return wasLong
}

// escape writes JSON, whose escapes YAML shares, and escapes the characters that only JSON allows as they are.
func (w *yamlWriter) escape(text string) {
	for {
		i := strings.IndexFunc(text, func(r rune) bool {
			return r >= 0x7f && (r <= 0x9f || r == 0x2028 || r == 0x2029 || r == 0xfeff || r >= utf8.RuneError && r <= 0xffff)
		})
		if i < 0 {
			w.out(text)
			return
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		w.out(text[:i])
		w.out(fmt.Sprintf(`\u%04x`, r))
		text = text[i+size:]
	}
}
