package registry

// text is one object as a response has it: its shared pieces, and what is written around them.
// Only head can be both large and a client's own.
type text struct {
	head     string
	metadata []string
	middle   string
	content  []string
	tail     string
}

// within returns the text with more before and after it.
func (t text) within(before, after string) text {
	t.head, t.tail = before+t.head, t.tail+after
	return t
}

func (t text) writeTo(write func(string)) {
	write(t.head)
	for _, piece := range t.metadata {
		write(piece)
	}
	write(t.middle)
	for _, piece := range t.content {
		write(piece)
	}
	write(t.tail)
}

func (t text) size() (size int) {
	t.writeTo(func(piece string) { size += len(piece) })
	return size
}

func (t text) join() []byte {
	joined := make([]byte, 0, t.size())
	t.writeTo(func(piece string) { joined = append(joined, piece...) })
	return joined
}
