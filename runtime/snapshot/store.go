package snapshot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"ollie/runtime/limit"
	"ollie/runtime/project"
)

// A Store keeps the contents of files, by their hash, in one directory for
// each tree. Beside them is the tree's last Listing.
type Store struct {
	dir string

	mu     sync.Mutex
	trees  map[string]*tree
	pruned time.Time
}

type tree struct {
	dir, home string // the working directory, and its place in the store

	mu       sync.Mutex
	private  []string // directories that count as ignored
	last     *Listing // nil while it rests
	dirty    bool
	tooLarge bool
	resting  *time.Timer
}

const listingFile = "listing"

// NewStore returns the store in dir, which is made when it is first needed.
func NewStore(dir string) *Store { return &Store{dir: dir, trees: map[string]*tree{}} }

func sumOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

func (s *Store) tree(dir string) *tree {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trees[dir] == nil {
		s.trees[dir] = &tree{dir: dir, home: filepath.Join(s.dir, sumOf([]byte(dir)))}
	}
	return s.trees[dir]
}

// Scan lists dir, which is in proj, apart from what git ignores and the private
// directories. It stores what has changed since the last Scan.
func (s *Store) Scan(ctx context.Context, dir string, proj project.Project, private []string) (*Listing, error) {
	t := s.tree(dir)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.resting == nil {
		t.resting = time.AfterFunc(limit.Idle, func() {
			t.rest()
			s.prune(time.Now())
		})
	}
	if t.resting.Reset(limit.Idle); t.tooLarge {
		return nil, ErrTooLarge
	}
	if _, err := os.Stat(t.home); err != nil || t.last == nil { // the cache may have been emptied
		if err := os.MkdirAll(t.home, 0o700); err != nil {
			return nil, err
		}
		t.last = readListing(t.home)
	}
	t.private = private
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now); err != nil {
		return nil, err
	}
	listing, err := t.scan(ctx, proj)
	if t.tooLarge = errors.Is(err, ErrTooLarge); err != nil {
		return nil, err
	}
	return &Listing{listing.entries, listing.built, t, now.Nano()}, nil
}

// rest saves the listing, and gives back its memory.
func (t *tree) rest() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.resting != nil {
		t.resting.Stop()
	}
	if t.dirty {
		if err := renameio.WriteFile(filepath.Join(t.home, listingFile), t.last.encode(), 0o600); err != nil {
			log.Print(err)
		}
	} else if t.last != nil {
		t.retire(listingFile)
	}
	t.last, t.dirty, t.tooLarge = nil, false, false
}

// Close saves the listings.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.trees {
		t.rest()
	}
}

func openBeneath(dir, name string, flags uint64) (*os.File, error) {
	full := filepath.Join(dir, name)
	fd, err := unix.Openat2(unix.AT_FDCWD, full, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), full), nil
}

func (t *tree) read(f *found) ([]byte, error) {
	if f.isLink() {
		parent, err := openBeneath(t.dir, path.Dir(f.path), unix.O_PATH)
		if err != nil {
			return nil, err
		}
		defer parent.Close()
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(int(parent.Fd()), path.Base(f.path), target)
		return target[:max(n, 0)], err
	}
	file, err := openBeneath(t.dir, f.path, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, f.stamp.Size)
	n, err := file.ReadAt(data, 0) // which fails on a pipe, where Read would wait
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

// keep stores a file's content or a symlink's target, and returns its Sum.
func (t *tree) keep(f *found) (string, error) {
	unkept := fmt.Sprint("?", f.stamp)
	if f.stamp.Size > limit.SnapshotFile {
		return unkept, nil
	}
	data, err := t.read(f)
	if err != nil {
		return unkept, nil //nolint:nilerr // it matters only if the file must be restored
	}
	sum := sumOf(data)
	object := filepath.Join(t.home, sum)
	if info, err := os.Stat(object); err == nil && info.Size() == int64(len(data)) {
		return sum, nil
	}
	return sum, os.WriteFile(object, data, 0o600)
}

// content reads back what keep stored, and checks it, since it was never synced.
func (t *tree) content(s State) ([]byte, error) {
	switch {
	case s.Sum == "":
		return nil, nil
	case s.Sum == displaced:
		return nil, errors.New("an ignored file was moved over it, and would be lost")
	case s.unkept():
		return nil, fmt.Errorf("it was unreadable or over %d MiB, so no copy was kept", limit.SnapshotFile>>20)
	}
	data, err := os.ReadFile(filepath.Join(t.home, filepath.Base(s.Sum)))
	if err != nil || sumOf(data) != s.Sum {
		return nil, errors.New("its snapshot has expired")
	}
	return data, nil
}

// retire starts the clock on content that the tree no longer has.
func (t *tree) retire(name string) {
	_ = os.Chtimes(filepath.Join(t.home, name), time.Time{}, time.Now())
}

// A listing on disk is, for each path, a header and then the path and the sum.
type header struct {
	Stamp     stamp
	Mode      uint32
	Path, Sum uint16 // lengths
}

func (l *Listing) encode() (data []byte) {
	for name, e := range l.entries {
		data, _ = binary.Append(data, binary.LittleEndian, header{e.stamp, e.Mode, uint16(len(name)), uint16(len(e.Sum))})
		data = append(append(data, name...), e.Sum...)
	}
	return data
}

// readListing returns what it can. Whatever is missing is only read again.
func readListing(home string) *Listing {
	data, _ := os.ReadFile(filepath.Join(home, listingFile))
	l := &Listing{entries: map[string]entry{}, built: time.Now()}
	for rest := bytes.NewBuffer(data); ; {
		var h header
		if binary.Read(rest, binary.LittleEndian, &h) != nil {
			return l
		}
		name, sum := string(rest.Next(int(h.Path))), string(rest.Next(int(h.Sum)))
		l.entries[name] = entry{State{h.Mode, sum}, h.Stamp, h.Mode == 0}
	}
}
