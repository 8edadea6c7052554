package registry

import "context"

// Meter limits the memory of one request.
type Meter struct {
	// Add is told how many more bytes the request holds, or how many fewer. An error refuses more, and ends the request.
	// It may be called from any goroutine, and just after the request has ended. Not all that is added is taken off again.
	Add func(bytes int) error
	// Turn, if set, has a capacity of one, and is shared by the requests of one user. A request holds it while it waits
	// to decode or explain an object, and does so. Other users then wait for one object of that user, and not for thousands.
	Turn chan struct{}
}

type meterKey struct{}

// WithMeter returns a context for a request whose memory is limited. Without one, a request may hold any amount.
func WithMeter(ctx context.Context, meter Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, meter)
}

func meterFrom(ctx context.Context) Meter {
	if meter, ok := ctx.Value(meterKey{}).(Meter); ok {
		return meter
	}
	return Meter{Add: func(int) error { return nil }}
}

// unmeteredBytes spares ordinary objects the meter's lock.
const unmeteredBytes = 4 << 10

// holding runs write, during which the request holds so many bytes more.
func holding(ctx context.Context, bytes int, write func() error) error {
	if bytes <= unmeteredBytes {
		return write()
	}
	meter := meterFrom(ctx)
	if err := meter.Add(bytes); err != nil {
		return err
	}
	defer func() { _ = meter.Add(-bytes) }() // less is never refused
	return write()
}

// chargeOrAbort is for a write that is blocked. Its pieces were shared when it began, but the object may have
// changed since, and then this request alone keeps them in memory.
func (r *response) chargeOrAbort(bytes int) {
	if meterFrom(r.ctx).Add(bytes) != nil {
		r.abort()
	}
}
