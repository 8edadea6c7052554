// Package lanes makes a work queue fair.
package lanes

// Queue is the storage of a work queue whose lanes take turns, so that a long lane slows only itself.
type Queue[T comparable] struct {
	laneOf  func(T) string
	waiting map[string][]T
	turns   []string
	length  int
}

// New returns an empty queue.
func New[T comparable](laneOf func(T) string) *Queue[T] {
	return &Queue[T]{laneOf: laneOf, waiting: map[string][]T{}}
}

// Touch does nothing: an item that is added again keeps its place.
func (l *Queue[T]) Touch(T) {}

// Len counts the items of all lanes.
func (l *Queue[T]) Len() int { return l.length }

// Push adds an item to the end of its lane.
func (l *Queue[T]) Push(next T) {
	lane := l.laneOf(next)
	if len(l.waiting[lane]) == 0 {
		l.turns = append(l.turns, lane)
	}
	l.waiting[lane] = append(l.waiting[lane], next)
	l.length++
}

// Pop takes the first item of the lane whose turn it is.
func (l *Queue[T]) Pop() T {
	lane := l.turns[0]
	waiting := l.waiting[lane]
	if l.turns = l.turns[1:]; len(waiting) == 1 {
		delete(l.waiting, lane)
	} else {
		l.waiting[lane], l.turns = waiting[1:], append(l.turns, lane)
	}
	l.length--
	return waiting[0]
}
