package compute

import "sync"

// Lazy is a value that is built on first use. It is safe for concurrent use.
type Lazy[T any] struct {
	lock  sync.Mutex
	value T
	built bool
}

// Get returns the value, and builds it if no earlier call has succeeded in that. The
// arrays of the build's job outlast the caller's, and belong to whoever owns the value.
func (l *Lazy[T]) Get(job *Job, build func(job *Job) (T, error)) (T, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.built {
		return l.value, nil
	}
	lasting := job.Scope()
	defer func() {
		if !l.built {
			lasting.Release()
		}
	}()
	value, err := build(lasting)
	if err == nil {
		l.value, l.built = value, true
	}
	return value, err
}
