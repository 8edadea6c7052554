package engine

import "time"

// AddSlowWorkers has about half of all jobs pause before and after they resolve, so that changes
// arrive in the middle of them, as they do by chance on a busy server. The engine must be ready.
func (e *Engine) AddSlowWorkers(pause time.Duration) {
	for range workers {
		go func() {
			for lane, shutDown := e.state.scheduler.queue.Get(); !shutDown; lane, shutDown = e.state.scheduler.queue.Get() {
				if j := e.state.startJob(lane); j != nil {
					time.Sleep(pause)
					j.run(e.resolver, e.inputs)
					time.Sleep(pause)
					e.state.finishJob(j)
				}
				e.state.scheduler.queue.Done(lane)
			}
		}()
	}
}
