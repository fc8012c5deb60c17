package snapshot

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// displaced is the Sum of a file that must not be put back, because the only
// copy of an ignored file has taken its place.
const displaced = "?displaced"

// hides reports whether name is, or is inside, something that was ignored, or
// is inside a directory that could not be read.
func (l *Listing) hides(name string) bool {
	for at := name; at != "."; at = path.Dir(at) {
		if e := l.entries[at]; e.ignored || at != name && e.isDir() && e.Mode&0o500 != 0o500 && os.Geteuid() != 0 {
			return true
		}
	}
	return false
}

// predates reports whether the file that is now at name existed when l was
// taken, under any name. Not every file system can tell.
func (l *Listing) predates(name string) bool {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, filepath.Join(l.tree.dir, name), unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &st)
	born := st.Btime.Sec*1e9 + int64(st.Btime.Nsec)
	return err == nil && st.Mask&unix.STATX_BTIME != 0 && born > 0 && born < l.taken
}

// Since returns the changes from an earlier listing, in order of path. Call it
// as soon as l is taken, since it looks at the paths that l has begun to ignore.
//
// A file that only came into view, by a rename or an edit to .gitignore, is not
// new: to reverse that would delete something that was never copied.
func (l *Listing) Since(earlier *Listing) (changes []Change) {
	if l.built.Equal(earlier.built) {
		return nil
	}
	listed := sync.OnceValue(func() map[int64]bool {
		inodes := map[int64]bool{}
		for _, e := range earlier.entries {
			inodes[e.stamp.Inode] = true
		}
		return inodes
	})
	note := func(name string) {
		before, after := earlier.entries[name], l.entries[name]
		if before.State == after.State || earlier.hides(name) {
			return
		}
		if l.hides(name) {
			if before.Mode == 0 {
				return
			}
			var err error
			if after.State, err = l.tree.state(name, before); err != nil || before.State == after.State {
				return
			}
		} else if after.Sum != "" && after.stamp.Inode != before.stamp.Inode && earlier.predates(name) && !listed()[after.stamp.Inode] {
			if before.Mode == 0 {
				return
			}
			before.Sum = displaced
		}
		changes = append(changes, Change{Path: Path(name), Before: before.State, After: after.State})
	}
	for name := range l.entries {
		note(name)
	}
	for name := range earlier.entries {
		if _, still := l.entries[name]; !still {
			note(name)
		}
	}
	slices.SortFunc(changes, byPath)
	return changes
}
