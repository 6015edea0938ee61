package binding

import "sync"

// handles holds the objects that outlive a call, by number. The host keeps the
// memory that they point to, and stops using a number before it lets that go.
var handles struct {
	sync.Mutex
	objects map[int]any
	last    int
}

// keep writes a new handle for a value to the next argument.
func (c *call) keep(value any) {
	dst := &c.ints()[0]
	c.keeps = true
	handles.Lock()
	defer handles.Unlock()
	if handles.objects == nil {
		handles.objects = map[int]any{}
	}
	handles.last++
	handles.objects[handles.last] = value
	*dst = handles.last
}

// object reads a handle, and returns its object.
func object[T any](c *call) T { return objectOf[T](c.int()) }

func objectOf[T any](number int) T {
	handles.Lock()
	defer handles.Unlock()
	found, ok := handles.objects[number].(T)
	if !ok {
		panic(invalid("handle %d is unknown, or of another kind", number))
	}
	return found
}

// release: handles.
func release(c *call) error {
	numbers := c.ints()
	handles.Lock()
	defer handles.Unlock()
	for _, number := range numbers {
		delete(handles.objects, number)
	}
	return nil
}
