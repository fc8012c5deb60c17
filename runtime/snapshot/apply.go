package snapshot

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"ollie/runtime/fault"
)

// Apply takes each path from its Before to its After. It checks them all first,
// and touches none if someone else has changed one. A path that is already at
// its After is fine, so an Apply that was cut short can be run again.
func (s *Store) Apply(dir string, changes []Change) error {
	t := s.tree(dir)
	t.mu.Lock()
	defer t.mu.Unlock()
	top, err := openBeneath(dir, ".", unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return fault.NotFound.Errorf("%s was moved, or cannot be opened: %w", dir, err)
	}
	top.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return fault.NotFound.Wrap(err)
	}
	defer root.Close()
	if err := os.MkdirAll(t.home, 0o700); err != nil {
		return fault.Storage.Wrap(err)
	}
	if changes, err = t.check(root, changes); err != nil {
		return err
	}
	modes, err := lockedParents(root, changes)
	if err != nil {
		return err
	}
	// A directory is opened up first, emptied before it goes, and gets its mode last.
	for name, mode := range modes {
		err = cmp.Or(err, root.Chmod(name, mode|0o700))
	}
	for _, c := range slices.Backward(changes) {
		if err == nil && c.Before.Mode != 0 && (c.After.Mode == 0 || c.Before.isDir() != c.After.isDir()) {
			if err = root.Remove(string(c.Path)); errors.Is(err, syscall.ENOTEMPTY) && c.After.Mode == 0 {
				err = nil // what is in it is ignored, or the user's
			}
		}
	}
	for _, c := range changes {
		if err == nil && c.After.Mode != 0 {
			err = t.put(root, string(c.Path), c.After)
		}
	}
	for _, c := range changes {
		if c.After.isDir() {
			modes[string(c.Path)] = permissions(c.After)
		}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(modes))) {
		if info, gone := root.Lstat(name); gone == nil && info.IsDir() {
			err = cmp.Or(err, root.Chmod(name, modes[name]))
		}
	}
	if err != nil {
		return fault.Storage.Errorf("only some files were restored: %w; mend that, and try again", err)
	}
	return nil
}

// lockedParents returns the modes of the read-only directories that changes
// must write to. It fails on one that this user cannot open up.
func lockedParents(root *os.Root, changes []Change) (map[string]fs.FileMode, error) {
	modes := map[string]fs.FileMode{}
	for _, c := range changes {
		dir := path.Dir(string(c.Path))
		info, err := root.Lstat(dir)
		if err != nil || !info.IsDir() || c.Before.isDir() && c.After.isDir() {
			continue
		}
		err = unix.Access(path.Join(root.Name(), dir), unix.W_OK|unix.X_OK)
		if errors.Is(err, unix.EACCES) && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() {
			modes[dir] = info.Mode()
		} else if err != nil {
			return nil, fault.Denied.Errorf("the directory of %q cannot be written to: %w", c.Path, err)
		}
	}
	return modes, nil
}

// check returns the changes that are still to be made.
func (t *tree) check(root *os.Root, changes []Change) (remaining []Change, err error) {
	planned := map[string]State{}
	for _, c := range changes {
		planned[string(c.Path)] = c.After
	}
	var collisions []string
	for _, c := range changes {
		now, err := t.state(string(c.Path), entry{})
		if err != nil {
			return nil, fault.Storage.Errorf("%q cannot be checked: %w", c.Path, err)
		}
		if now == c.After && !c.Mixed {
			continue
		}
		if c.Mixed || now != c.Before || blocked(root, c, planned) {
			collisions = append(collisions, fmt.Sprintf("%q", c.Path))
		} else if _, err := t.content(c.After); err != nil {
			return nil, fault.NotFound.Errorf("%q cannot be restored, since %w", c.Path, err)
		}
		remaining = append(remaining, c)
	}
	if n := len(collisions); n > 10 {
		collisions = append(collisions[:10], fmt.Sprintf("%d more", n-10))
	}
	if collisions != nil {
		return nil, fault.Busy.Errorf("something other than the agent's tools also changed %s", strings.Join(collisions, ", "))
	}
	return remaining, nil
}

// blocked reports whether something that is not among the changes stands in
// the way of c: above its path, or in a directory that it must replace.
func blocked(root *os.Root, c Change, planned map[string]State) bool {
	if c.After.Mode == 0 {
		return false
	}
	for dir := path.Dir(string(c.Path)); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); !planned[dir].isDir() && (err != nil || !info.IsDir()) {
			return true
		}
	}
	return c.Before.isDir() && !c.After.isDir() && fs.WalkDir(root.FS(), string(c.Path), func(name string, _ fs.DirEntry, _ error) error {
		if _, ours := planned[name]; !ours {
			return fs.ErrExist
		}
		return nil
	}) != nil
}

// state returns what is at a path now, and reads it unless it is as last seen.
// Nothing is beyond a symlink.
func (t *tree) state(name string, seen entry) (State, error) {
	parent, err := openBeneath(t.dir, path.Dir(name), unix.O_PATH|unix.O_DIRECTORY)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return State{}, nil
	} else if err != nil {
		return State{}, err
	}
	defer parent.Close()
	if err := unix.Faccessat(int(parent.Fd()), ".", unix.X_OK, 0); err != nil {
		return State{}, err
	}
	f := found{path: path.Base(name)}
	if !f.stat(int(parent.Fd())) || f.isDir() {
		return f.State, nil
	} else if f.stamp == seen.stamp && f.Mode == seen.Mode {
		return seen.State, nil
	}
	f.path = name
	f.Sum, err = t.keep(&f)
	return f.State, err
}

func permissions(s State) fs.FileMode {
	mode := fs.FileMode(s.Mode & 0o777)
	for bit, flag := range map[uint32]fs.FileMode{unix.S_ISUID: fs.ModeSetuid, unix.S_ISGID: fs.ModeSetgid, unix.S_ISVTX: fs.ModeSticky} {
		if s.Mode&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

// put makes a directory, or replaces a file or symlink in one step.
func (t *tree) put(root *os.Root, name string, s State) error {
	if s.isDir() {
		return root.MkdirAll(name, 0o700)
	}
	data, err := t.content(s)
	if err != nil {
		return err
	}
	draft := path.Join(path.Dir(name), ".ollie-"+rand.Text())
	if s.isLink() {
		err = root.Symlink(string(data), draft)
	} else {
		err = root.WriteFile(draft, data, 0o600)
	}
	if info, absent := root.Lstat(name); absent == nil {
		old := info.Sys().(*syscall.Stat_t)
		_ = root.Lchown(draft, -1, int(old.Gid)) // each as far as this user may
		_ = root.Lchown(draft, int(old.Uid), -1)
	}
	if err == nil && !s.isLink() {
		err = root.Chmod(draft, permissions(s))
	}
	if err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft)
	}
	return err
}
