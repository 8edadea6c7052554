package work

// NewFairQueue returns a queue whose lanes take turns, so that a long lane slows only itself.
func NewFairQueue[T comparable](controller Controller, name string, laneOf func(T) string) Queue[T] {
	return newQueue[T](controller, name, &lanes[T]{laneOf: laneOf, waiting: map[string][]T{}})
}

// lanes is the storage of a fair queue.
type lanes[T comparable] struct {
	laneOf  func(T) string
	waiting map[string][]T
	turns   []string
	length  int
}

func (l *lanes[T]) Touch(T) {}

func (l *lanes[T]) Len() int { return l.length }

func (l *lanes[T]) Push(next T) {
	lane := l.laneOf(next)
	if len(l.waiting[lane]) == 0 {
		l.turns = append(l.turns, lane)
	}
	l.waiting[lane] = append(l.waiting[lane], next)
	l.length++
}

func (l *lanes[T]) Pop() T {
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
