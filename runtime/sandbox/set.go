package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"ollie/runtime/config"
)

// A Set holds one session's sandboxes: the current one, those with other
// grants, and older ones whose processes still run.
type Set struct {
	// Quiet is called when a sandbox may have become empty.
	Quiet func()

	mu     sync.Mutex
	boxes  []*member
	closed bool
}

type member struct {
	*Box
	spec    Spec
	retired bool
}

// Box returns the sandbox for spec, and starts it if need be. One with an
// ephemeral root is not used again, and ends with ctx unless it has processes.
func (s *Set) Box(ctx context.Context, cfg *config.Config, spec Spec) (*Box, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the session has ended")
	}
	for _, m := range s.boxes {
		if !m.retired && reflect.DeepEqual(m.spec, spec) {
			if m.retired = !m.usable(); !m.retired {
				return m.Box, nil
			}
		}
	}
	b, err := Start(ctx, cfg, spec, s.Quiet)
	if err != nil {
		return nil, err
	}
	m := &member{Box: b, spec: spec, retired: spec.Ephemeral != ""}
	if s.boxes = append(s.boxes, m); m.retired {
		context.AfterFunc(ctx, func() { s.rest(func(other *member) bool { return other == m }) })
	}
	return b, nil
}

func (m *member) close() {
	if m.Close(); m.spec.Ephemeral != "" {
		_ = removeAll(m.spec.Ephemeral) // RemoveFiles tries again
	}
}

// Rest ends the sandboxes that have no processes. Nobody may be about to use one.
func (s *Set) Rest() { s.rest(func(*member) bool { return true }) }

func (s *Set) rest(unused func(*member) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.boxes = slices.DeleteFunc(s.boxes, func(m *member) bool {
		empty := unused(m) && len(children(m.helper)) == 0
		if empty {
			m.close()
		}
		return empty
	})
}

// Close ends every sandbox, for good.
func (s *Set) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.boxes {
		m.close()
	}
	s.boxes, s.closed = nil, true
}

// RemoveFiles deletes a session's /tmp and its own root.
func RemoveFiles(paths config.Paths, session string) error {
	return errors.Join(removeAll(TmpDir(paths, session)), removeAll(RootDir(paths, session)))
}

// removeAll deletes read-only directories too.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
