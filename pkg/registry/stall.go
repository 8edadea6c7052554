package registry

import "time"

// stallTimeout is how long a watch's client may read nothing while an event waits.
const stallTimeout = 15 * time.Second

// stallTimer acts while a write is blocked, which the goroutine that writes cannot.
type stallTimer struct {
	timer *time.Timer
	fired bool
}

func newStallTimer(onStall func()) *stallTimer {
	timer := time.AfterFunc(stallTimeout, onStall)
	timer.Stop()
	return &stallTimer{timer: timer}
}

// during runs write with the timer going. A nil timer just runs it.
func (s *stallTimer) during(write func()) {
	if s == nil || s.fired {
		write()
		return
	}
	s.timer.Reset(stallTimeout)
	write()
	s.fired = !s.timer.Stop()
}
