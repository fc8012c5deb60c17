// Package persist keeps sessions on disk, as plain files. docs/storage.md gives
// the format.
package persist

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"ollie/runtime"
)

// formatVersion changes when an older release could not read the store.
const formatVersion = 1

// The files of a session.
const (
	metaFile      = "meta.json"
	logFile       = "log.jsonl"
	chatFile      = "chat"
	reasoningFile = "reasoning"
	indexFile     = "index"
)

// Directories in the store that are not sessions. No id starts with a dot.
const (
	makingPrefix   = ".making-"
	removingPrefix = ".removing-"
)

// ErrLocked is Open's error when another daemon has the store.
var ErrLocked = errors.New("another ollie daemon is using it")

// A Store is a directory of sessions, locked to this process.
type Store struct {
	dir  string
	lock *os.File
}

type storedMeta struct {
	Format int `json:"format"`
	runtime.Meta
}

// Open locks the store in dir, and makes it if need be.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = ErrLocked
		}
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	return &Store{dir, lock}, nil
}

// Close unlocks the store.
func (s *Store) Close() { s.lock.Close() }

// Load implements runtime.Store. It reads only each session's metadata.
func (s *Store) Load() (sessions []runtime.Stored, problems []string, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, e := range entries {
		j := &journal{store: s, dir: filepath.Join(s.dir, e.Name())}
		if strings.HasPrefix(e.Name(), makingPrefix) || strings.HasPrefix(e.Name(), removingPrefix) {
			_ = os.RemoveAll(j.dir) // never acknowledged, or already saved as a transcript
		} else if e.IsDir() && !strings.HasPrefix(e.Name(), ".") {
			sessions = append(sessions, runtime.Stored{ID: e.Name(), Journal: j})
		}
	}
	// This is most of a start with many sessions, so it is shared out.
	const readers = 4
	failures := make([]error, len(sessions))
	var reading sync.WaitGroup
	for first := range min(readers, len(sessions)) {
		reading.Go(func() {
			for i := first; i < len(sessions); i += readers {
				sessions[i].Meta, failures[i] = sessions[i].Journal.(*journal).readMeta()
			}
		})
	}
	reading.Wait()
	readable := sessions[:0]
	for i, failure := range failures {
		if failure == nil {
			readable = append(readable, sessions[i])
		} else {
			problems = append(problems, failure.Error())
		}
	}
	return readable, problems, err
}

func (j *journal) readMeta() (runtime.Meta, error) {
	var meta storedMeta
	data, err := os.ReadFile(filepath.Join(j.dir, metaFile))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return meta.Meta, err
	}
	if err == nil {
		err = json.Unmarshal(data, &meta)
	}
	switch {
	case meta.Format != 0 && meta.Format != formatVersion:
		err = fmt.Errorf("%s has format %d, and this release reads %d; it was left untouched for a newer ollie", j.dir, meta.Format, formatVersion)
	case err != nil:
		err = j.setAside(fmt.Errorf("%s: %w", metaFile, err))
	case meta.Format == 0 || meta.Key == "" || filepath.Base(meta.Key) != meta.Key || meta.Key[0] == '.':
		err = j.setAside(fmt.Errorf("%s lacks its format or key", metaFile))
	}
	return meta.Meta, err
}

// setAside moves a session that cannot be read out of the store, whole.
func (j *journal) setAside(cause error) error {
	aside := filepath.Join(filepath.Dir(j.store.dir), "unreadable-sessions", filepath.Base(j.dir)+"."+timestamp())
	err := os.MkdirAll(filepath.Dir(aside), 0o700)
	if err == nil {
		err = os.Rename(j.dir, aside)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be read (%w) or moved aside: %w", j.dir, cause, err)
	}
	return fmt.Errorf("%w in %s, since it cannot be read: %w", runtime.ErrSetAside, aside, cause)
}

func timestamp() string { return time.Now().Format("20060102T150405.000000000") }

// Create implements runtime.Store. The directory appears whole or not at all.
func (s *Store) Create(id string, meta runtime.Meta) (runtime.Journal, error) {
	j := &journal{store: s, dir: filepath.Join(s.dir, makingPrefix+meta.Key)}
	data, err := encodeMeta(meta)
	if err == nil {
		err = os.Mkdir(j.dir, 0o700)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(j.dir, metaFile), data, 0o600)
	}
	if err == nil {
		err = j.Rename(id)
	}
	if err != nil {
		_ = os.RemoveAll(j.dir)
		return nil, err
	}
	return j, nil
}

func encodeMeta(meta runtime.Meta) ([]byte, error) {
	data, err := json.MarshalIndent(storedMeta{formatVersion, meta}, "", "  ")
	return append(data, '\n'), err
}
