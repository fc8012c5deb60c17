package fsapi

import (
	"context"
	"os"
	"sync"

	"ollie/fsapi/ninep"
	"ollie/runtime"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
)

// plan is an ordinary file, which is stored when it is closed.
func (t *tree) plan(s *runtime.Session) entry {
	size := func() (int64, error) {
		plan, err := s.Plan()
		return int64(len(plan)), err
	}
	return entry{name: "plan", mode: 0o600, size: size, open: func(flag int) (*ninep.File, error) {
		e := &edit{t: t, s: s, appending: flag&os.O_APPEND != 0}
		file := &ninep.File{Read: e.read, Write: e.write, Truncate: e.truncate, Sync: e.save, Close: e.close}
		if flag&os.O_TRUNC != 0 {
			return file, e.truncate(0)
		}
		return file, nil
	}}
}

// An edit is an open plan.
type edit struct {
	t         *tree
	s         *runtime.Session
	appending bool

	mu      sync.Mutex
	content []byte // nil until it is needed: 9pfuse truncates after the open, through another fid
	draft   *draft // nil if nothing has changed
	err     error
}

func (e *edit) load() error {
	if e.content != nil {
		return nil
	}
	plan, err := e.s.Plan()
	if err == nil {
		e.content = append([]byte{}, plan...)
	}
	return err
}

func (e *edit) read(_ context.Context, p []byte, offset int64) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	err := e.load()
	return copy(p, e.content[min(offset, int64(len(e.content))):]), err
}

func (e *edit) resize(size int64) error {
	if size > limit.Plan {
		e.err = e.t.errors.note("plan", fault.Limit.Errorf("a plan is limited to %d MiB", limit.Plan>>20))
		return e.err
	}
	if e.draft == nil {
		e.draft = e.t.drafts.begin(e.s)
	}
	e.draft.touch()
	e.content = append(e.content, make([]byte, max(int(size)-len(e.content), 0))...)[:size]
	return nil
}

func (e *edit) truncate(size int64) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.load(); err != nil {
		return err
	}
	return e.resize(size)
}

func (e *edit) write(_ context.Context, p []byte, offset int64) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.load(); err != nil {
		return err
	}
	if e.appending || len(p) == 0 {
		offset = int64(len(e.content))
	}
	if err := e.resize(max(offset+int64(len(p)), int64(len(e.content)))); err != nil {
		return err
	}
	copy(e.content[offset:], p)
	return nil
}

func (e *edit) save() error { return e.close(true) }

func (e *edit) close(clunked bool) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	draft := e.draft
	if e.draft = nil; draft == nil {
		return e.err
	}
	defer draft.end()
	if draft.commit(); !clunked || e.err != nil {
		return e.err
	}
	return e.t.errors.note("plan", e.s.SetPlan(string(e.content)))
}
