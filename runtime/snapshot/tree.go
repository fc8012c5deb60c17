// Package snapshot notices what changes in a working directory, and keeps the
// contents needed to reverse it. It needs no repository, and touches none.
//
// The daemon does this outside the sandbox, in a tree that an agent controls,
// so nothing here follows a symlink.
package snapshot

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ollie/runtime/limit"
	"ollie/runtime/project"
)

// A State is what is at a path. The zero State is nothing.
type State struct {
	Mode uint32 `json:"mode,omitempty"` // as stat gives it
	// Sum names the stored content of a file or symlink. For a file that is too
	// large or cannot be read it starts with "?", and only tells versions apart.
	Sum string `json:"sum,omitempty"`
}

func (s State) isDir() bool  { return s.Mode&unix.S_IFMT == unix.S_IFDIR }
func (s State) isLink() bool { return s.Mode&unix.S_IFMT == unix.S_IFLNK }
func (s State) unkept() bool { return strings.HasPrefix(s.Sum, "?") }

// A Change is one path, relative to the tree, going from one state to another.
type Change struct {
	Path   Path  `json:"path"`
	Before State `json:"before,omitzero"`
	After  State `json:"after,omitzero"`
	Mixed  bool  `json:"-"` // someone else changed it between two of the changes that this sums up
}

// An entry is a path as last seen. Its stamp spares reading it again.
type entry struct {
	State
	stamp   stamp
	ignored bool
}

type stamp struct{ Inode, Size, Changed int64 }

// A Listing is a tree at one moment. It never changes.
type Listing struct {
	entries map[string]entry
	built   time.Time // listings with the same time share their entries
	tree    *tree
	taken   int64 // by the clock that stamps files
}

// ErrTooLarge is Scan's error for a tree past the limits.
var ErrTooLarge = fmt.Errorf("it is too large, with over %d files or %d MiB that git does not ignore", limit.SnapshotEntries, limit.SnapshotTree>>20)

// racy is how coarse a file system's clock may be. A file that changed so
// lately could change again and keep its stamp.
const racy = 20 * time.Millisecond

type found struct {
	path string
	entry
}

// list walks the tree, and stats what it finds on another goroutine.
func (t *tree) list(ctx context.Context, proj project.Project) ([]found, error) {
	dir, err := unix.Open(t.dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(dir)
	var all, batch []found
	var size int64
	batches := make(chan []found, 64)
	var statting sync.WaitGroup
	statting.Go(func() {
		for batch := range batches {
			for _, f := range batch {
				if !f.ignored && !f.stat(dir) {
					continue
				}
				if all = append(all, f); f.stamp.Size <= limit.SnapshotFile {
					size += f.stamp.Size
				}
			}
		}
	})
	count := 0
	err = proj.Walk(t.dir, func(e project.Entry) error {
		if count++; count > limit.SnapshotEntries {
			return ErrTooLarge
		}
		f := found{path: strings.TrimPrefix(e.Path[len(t.dir):], "/"), entry: entry{ignored: e.Ignored || slices.Contains(t.private, e.Path)}}
		if batch = append(batch, f); len(batch) == 256 {
			batches <- batch
			batch = make([]found, 0, 256)
		}
		if f.ignored {
			return fs.SkipDir
		}
		return context.Cause(ctx)
	})
	batches <- batch
	close(batches)
	if statting.Wait(); err == nil && size > limit.SnapshotTree {
		err = ErrTooLarge
	}
	return all, err
}

// stat fills in f's mode and stamp, and reports whether it is a kind that is kept.
func (f *found) stat(dir int) bool {
	var st unix.Stat_t
	if unix.Fstatat(dir, f.path, &st, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return false
	}
	if f.Mode = st.Mode; !f.isDir() {
		f.stamp = stamp{int64(st.Ino), st.Size, st.Ctim.Nano()}
	}
	return f.isDir() || f.isLink() || st.Mode&unix.S_IFMT == unix.S_IFREG
}

// scan lists the tree, and stores each content that it has not seen.
func (t *tree) scan(ctx context.Context, proj project.Project) (*Listing, error) {
	began := time.Now()
	all, err := t.list(ctx, proj)
	if err != nil {
		return nil, err
	}
	same := len(all) == len(t.last.entries)
	for i := range all {
		f := &all[i]
		old, known := t.last.entries[f.path]
		if f.ignored || f.isDir() || known && f.stamp == old.stamp && f.Mode == old.Mode {
			if !f.ignored && !f.isDir() {
				f.Sum = old.Sum
			}
			same = same && known && f.entry == old
			continue
		}
		if same = false; ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if f.Sum, err = t.keep(f); err != nil {
			return nil, err
		}
		if f.stamp.Changed > began.Add(-racy).UnixNano() {
			f.stamp.Changed = 0
		}
	}
	if same {
		return t.last, nil
	}
	now := &Listing{entries: make(map[string]entry, len(all)), built: time.Now()}
	for _, f := range all {
		now.entries[f.path] = f.entry
	}
	for path, old := range t.last.entries {
		if old.Sum != "" && old.Sum != now.entries[path].Sum {
			t.retire(old.Sum)
		}
	}
	t.last, t.dirty = now, true
	return now, nil
}
