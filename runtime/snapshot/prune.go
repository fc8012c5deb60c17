package snapshot

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"ollie/runtime/limit"
)

// prune holds the store to its limits, at most once an hour. What a tree still
// has is as new as the tree's last use, and the oldest goes first.
func (s *Store) prune(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.pruned) < time.Hour {
		return
	}
	s.pruned = now
	busy := map[string]bool{}
	for _, t := range s.trees {
		if !t.mu.TryLock() {
			busy[t.home] = true
			continue
		}
		defer t.mu.Unlock()
		busy[t.home] = t.last != nil
	}
	type object struct {
		path string
		fs.FileInfo
		used time.Time
		live bool
	}
	var objects []object
	var total int64
	homes, _ := filepath.Glob(filepath.Join(s.dir, "*"))
	for _, home := range slices.DeleteFunc(homes, func(home string) bool { return busy[home] }) {
		live, lastUse := map[string]bool{}, time.Time{}
		for _, e := range readListing(home).entries {
			live[e.Sum] = true
		}
		if info, err := os.Stat(filepath.Join(home, listingFile)); err == nil {
			lastUse = info.ModTime()
		}
		entries, _ := os.ReadDir(home)
		for _, e := range entries {
			if info, err := e.Info(); err == nil {
				o := object{filepath.Join(home, e.Name()), info, info.ModTime(), live[e.Name()]}
				if total += info.Size(); o.live {
					o.used = lastUse
				}
				objects = append(objects, o)
			}
		}
	}
	slices.SortFunc(objects, func(a, b object) int { return a.used.Compare(b.used) })
	for _, o := range objects {
		if total <= limit.SnapshotStore && now.Sub(o.used) < limit.SnapshotAge {
			break
		}
		if total -= o.Size(); o.live { // the listing must not promise it
			_ = os.Remove(filepath.Join(filepath.Dir(o.path), listingFile))
		}
		_ = os.Remove(o.path)
		_ = unix.Rmdir(filepath.Dir(o.path))
	}
}
