package registry

import "context"

// Decoding an object can take fifty times its size, and explaining one more, so the whole process does only a few
// of each at once. Small objects have turns of their own, and never wait for another user's large one.
var (
	smallTurns       = make(chan struct{}, 4)
	largeTurns       = make(chan struct{}, 1)
	explanationTurns = make(chan struct{}, 2)
)

const smallBytes = 32 << 10

// inTurn waits for the user's own turn and then for a shared one, and runs work. That must not write to the client.
func inTurn[T any](ctx context.Context, shared chan struct{}, work func() (T, error)) (result T, err error) {
	for _, turns := range []chan struct{}{meterFrom(ctx).Turn, shared} {
		if turns == nil {
			continue
		}
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
		case <-ctx.Done():
			return result, ended(ctx)
		}
	}
	return work()
}

func turnsFor(source text) chan struct{} {
	if source.size() > smallBytes {
		return largeTurns
	}
	return smallTurns
}

// convert gives an object's JSON to a function that decodes it.
func convert(ctx context.Context, source text, decode func([]byte) (string, error)) (string, error) {
	return inTurn(ctx, turnsFor(source), func() (string, error) { return decode(source.join()) })
}
