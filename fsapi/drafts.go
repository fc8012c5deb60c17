package fsapi

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"ollie/runtime"
)

// A draft is a message that was written and is not yet acted on. FUSE tells of a
// file's last close only after close has returned, so whoever next uses the
// session waits a little for its drafts. That is what makes `echo x > prompt;
// cat state` show the new state, and keeps two prompts in order.
type draft struct {
	about *runtime.Session // nil for a session that is yet to be made
	until atomic.Pointer[time.Time]
	done  chan struct{}
	end   func()
}

const (
	closeGrace  = 500 * time.Millisecond // from a write until the file is taken to be held open
	commitGrace = 10 * time.Second
)

func (d *draft) touch()  { d.until.Store(new(time.Now().Add(closeGrace))) }
func (d *draft) commit() { d.until.Store(new(time.Now().Add(commitGrace))) }

type drafts struct {
	mu   sync.Mutex
	open []*draft // never changed in place
}

func (ds *drafts) begin(about *runtime.Session) *draft {
	d := &draft{about: about, done: make(chan struct{})}
	d.touch()
	d.end = sync.OnceFunc(func() {
		ds.mu.Lock()
		defer ds.mu.Unlock()
		ds.open = slices.DeleteFunc(slices.Clone(ds.open), func(other *draft) bool { return other == d })
		close(d.done)
	})
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.open = append(slices.Clip(ds.open), d)
	return d
}

func (ds *drafts) settle(s *runtime.Session) {
	ds.await(func(d *draft) bool { return d.about == s })
}

func (ds *drafts) settleAll() { ds.await(func(*draft) bool { return true }) }

func (ds *drafts) await(matters func(*draft) bool) {
	ds.mu.Lock()
	open := ds.open
	ds.mu.Unlock()
	for _, d := range open {
		if matters(d) {
			d.await()
		}
	}
}

// await does not follow a writer that keeps on writing, only one that has closed.
func (d *draft) await() {
	for first := true; ; first = false {
		left := time.Until(*d.until.Load())
		if left <= 0 || !first && left <= closeGrace {
			return
		}
		select {
		case <-d.done:
			return
		case <-time.After(left):
		}
	}
}
