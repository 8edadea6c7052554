package engine

import "time"

// AddSlowWorkers has about half of all jobs pause before and after they resolve, so that changes
// arrive in the middle of them, as they do by chance on a busy server. The engine must be ready.
func (e *Engine) AddSlowWorkers(pause time.Duration) {
	p := e.state.scheduler.usual
	for range cap(p.slots) {
		go func() {
			for lane, shutDown := p.queue.Get(); !shutDown; lane, shutDown = p.queue.Get() {
				if j := e.state.startJob(p, lane); j != nil {
					time.Sleep(pause)
					j.run(e.resolver, e.inputs)
					time.Sleep(pause)
					e.state.finishJob(j)
				}
				p.queue.Done(lane)
			}
		}()
	}
}
