package fsapi

import (
	"context"
	"sync"

	"ollie/fsapi/ninep"
	"ollie/runtime"
	"ollie/runtime/fault"
)

// The files that are read.

// A reply makes a file's content, and may wait until there is some.
type reply func(ctx context.Context) (string, error)

// snapshot reads content, which it makes anew for each read from the start.
func snapshot(content reply) func(context.Context, []byte, int64) (int, error) {
	var mu sync.Mutex
	var made *string
	return func(ctx context.Context, p []byte, offset int64) (int, error) {
		mu.Lock()
		s := made
		mu.Unlock()
		if s == nil || offset == 0 {
			fresh, err := content(ctx)
			if err != nil {
				return 0, err
			}
			mu.Lock()
			made, s = &fresh, &fresh
			mu.Unlock()
		}
		return copyAt(p, *s, offset), nil
	}
}

func copyAt(p []byte, s string, offset int64) int {
	return copy(p, s[min(max(offset, 0), int64(len(s))):])
}

func readable(name string, content func() (string, error)) entry {
	return entry{name: name, mode: 0o400, open: func(int) (*ninep.File, error) {
		return &ninep.File{Read: snapshot(func(context.Context) (string, error) { return content() })}, nil
	}}
}

// fetched is readable for content that may need the backend, and so may fail or take long.
func (t *tree) fetched(name string, content reply) entry {
	return entry{name: name, mode: 0o400, open: func(int) (*ninep.File, error) {
		return &ninep.File{Read: snapshot(func(ctx context.Context) (string, error) {
			s, err := line(content(ctx))
			return s, t.errors.note(name, err)
		})}, nil
	}}
}

// watch gives the events of one kind in a session, and its death, until stop is called.
// Once there are size of them that nobody has taken, the oldest goes.
func (t *tree) watch(s *runtime.Session, kind runtime.EventKind, size int) (next func(context.Context) (string, error), stop func()) {
	events, killed := make(chan string, size), make(chan struct{})
	kill := sync.OnceFunc(func() { close(killed) })
	stop = t.m.Subscribe(func(e runtime.Event) {
		if e.Session == s && e.Kind == runtime.Killed {
			kill()
		}
		for e.Session == s && e.Kind == kind {
			select {
			case events <- e.Text:
				return
			default:
			}
			select {
			case <-events:
			default:
			}
		}
	})
	if t.alive(s) != nil {
		kill()
	}
	return func(ctx context.Context) (string, error) {
		select {
		case text := <-events:
			return text, nil
		case <-ctx.Done():
			return "", ctx.Err()
		case <-killed:
		}
		select {
		case text := <-events:
			return text, nil
		default:
			return "", errKilled
		}
	}, stop
}

var errKilled = fault.NotFound.Errorf("the session was killed")

// stateWait gives the changes since it was opened, one for each read from the start.
func (t *tree) stateWait(s *runtime.Session) entry {
	return entry{name: "statewait", mode: 0o400, open: func(int) (*ninep.File, error) {
		next, stop := t.watch(s, runtime.StateChanged, 4096)
		return &ninep.File{
			Read: snapshot(func(ctx context.Context) (string, error) {
				state, err := next(ctx)
				return line(spell(runtime.State(state)), err)
			}),
			Close: func(bool) error { stop(); return nil },
		}, nil
	}}
}

func spell(state runtime.State) string {
	if tool, calling := state.Tool(); calling {
		return "calling: " + tool
	}
	return string(state)
}

// follow opens the chat so that a read at its end waits. It ends with the session.
func (t *tree) follow(s *runtime.Session) *ninep.File {
	grew, stop := t.watch(s, runtime.ChatGrew, 1)
	return &ninep.File{
		Read: func(ctx context.Context, p []byte, offset int64) (n int, err error) {
			for n == 0 && err == nil {
				if n, err = s.ReadChat(p, offset); n == 0 && err == nil {
					_, err = grew(ctx)
				}
			}
			if fault.KindOf(err) == fault.NotFound {
				err = nil
			}
			return n, err
		},
		Close: func(bool) error { stop(); return nil },
	}
}
