package volume

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"ollie/runtime/limit"
)

// A usage is the sizes of a volume's files, each counted once however many
// names it has, and the number of its entries.
type usage struct{ bytes, entries int64 }

// count measures a directory, and the files that are open but have lost their
// names. With an error, it has counted what it could read.
func count(dir string, open map[*file]bool) (u usage, failure error) {
	seen := map[[2]uint64]bool{}
	add := func(st *syscall.Stat_t) {
		if id := [2]uint64{st.Dev, st.Ino}; st.Mode&syscall.S_IFMT == syscall.S_IFREG && !seen[id] {
			u.bytes, seen[id] = u.bytes+st.Size, st.Nlink != 1
		}
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		var st syscall.Stat_t
		if err == nil && d.Type().IsRegular() {
			err = syscall.Lstat(path, &st)
		}
		if add(&st); err != nil && !errors.Is(err, os.ErrNotExist) {
			failure = err
		} else if path != dir {
			u.entries++
		}
		return nil
	})
	for f := range open {
		if st := f.stat(); st.Nlink == 0 {
			add(&st)
		}
	}
	return u, failure
}

// A quota holds a volume to its limit. Growth is added up as it happens, and
// what is freed is found by counting again once the sum reaches the limit. So
// the sum is never below the truth, whatever is linked, renamed or deleted.
type quota struct {
	dir string

	mu      sync.Mutex // held across each growth
	limit   usage
	used    usage
	open    map[*file]bool
	freed   bool // something may have shrunk since the count
	counted time.Time
}

func (q *quota) setLimit(bytes int64) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.limit = usage{bytes, max(bytes/limit.BytesPerEntry, limit.VolumeEntries)}
	return q.recount()
}

// recount keeps the old sum if part of the volume cannot be read.
func (q *quota) recount() error {
	used, err := count(q.dir, q.open)
	if q.freed, q.counted = false, time.Now(); err == nil {
		q.used = used
	}
	return err
}

// room returns how much more fits, and counts again first if that is less than want.
func (q *quota) room(want usage) usage {
	short := want.bytes > q.limit.bytes-q.used.bytes || want.entries > q.limit.entries-q.used.entries
	if short && (q.freed || time.Since(q.counted) > time.Second) {
		_ = q.recount()
	}
	return usage{max(q.limit.bytes-q.used.bytes, 0), max(q.limit.entries-q.used.entries, 0)}
}

// grow runs change, unless the volume has no room for what it adds.
func (q *quota) grow(by usage, change func() syscall.Errno) syscall.Errno {
	q.mu.Lock()
	defer q.mu.Unlock()
	if room := q.room(by); by.bytes > room.bytes || by.entries > room.entries {
		return syscall.EDQUOT
	}
	errno := change()
	q.used = usage{q.used.bytes + max(by.bytes, 0), q.used.entries + by.entries}
	q.freed = q.freed || by.bytes < 0 || errno != 0
	return errno
}

// shrink runs a change that may free space.
func (q *quota) shrink(change func() syscall.Errno) syscall.Errno {
	return q.grow(usage{bytes: -1}, change)
}
