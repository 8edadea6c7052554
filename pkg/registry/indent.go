package registry

import "strings"

// lexer finds the punctuation of compact JSON that comes in pieces.
type lexer struct{ inString, escaped bool }

// next splits off one mark of punctuation, or else as much of a scalar as the piece has, for which mark is 0.
func (l *lexer) next(piece string) (token string, mark byte) {
	for i := range len(piece) {
		switch c := piece[i]; {
		case l.escaped:
			l.escaped = false
		case c == '"':
			l.inString = !l.inString
		case l.inString:
			l.escaped = c == '\\'
		case c != '{' && c != '}' && c != '[' && c != ']' && c != ',' && c != ':':
		case i == 0:
			return piece[:1], c
		default:
			return piece[:i], 0
		}
	}
	return piece, 0
}

var margin = "\n" + strings.Repeat(" ", 256)

// newLine starts a line that is indented by so many spaces.
func newLine(out func(string), spaces int) {
	for from := 0; from == 0 || spaces > 0; from = 1 {
		n := min(spaces, len(margin)-1)
		out(margin[from : 1+n])
		spaces -= n
	}
}

// indenter writes what json.Indent would. That holds all of its output, which for deeply nested data is
// a hundred times the input.
type indenter struct {
	out func(string)
	lexer
	spaces int
	// opened is true just after a bracket, when it is not yet known whether anything is inside.
	opened bool
}

func (w *indenter) write(piece string) {
	for piece != "" {
		token, mark := w.next(piece)
		piece = piece[len(token):]
		closes := mark == '}' || mark == ']'
		if closes {
			w.spaces -= 2
		}
		if w.opened != closes {
			newLine(w.out, w.spaces)
		}
		w.out(token)
		w.opened = mark == '{' || mark == '['
		switch {
		case w.opened:
			w.spaces += 2
		case mark == ',':
			newLine(w.out, w.spaces)
		case mark == ':':
			w.out(" ")
		}
	}
}
