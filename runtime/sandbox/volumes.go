package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/project"
)

const (
	ownDir = "/.ollie"
	// InfoPath is where scripts read the table of mounts.
	InfoPath = ownDir + "/fs_info"
)

// Volumes are what a profile's vfs adds to a sandbox.
type Volumes struct {
	Binds     []Bind   // in order of path; one at / takes the project's place
	Backing   []string // every volume's directory on the host, which must not show otherwise
	Cwd       string   // where commands start, if not in the project
	Info      string   // the content of InfoPath
	Ephemeral string   // the root's directory, if it is deleted with the Box
}

// A Bind is one volume's mount. Its Kind is Readable, Writable or, where there
// is nothing to show yet, Hidden.
type Bind struct {
	Mount
	Volume string // empty for a session's own root
}

// RootDir is the host's directory that holds a session's own roots.
func RootDir(paths config.Paths, session string) string {
	return filepath.Join(paths.Data, "roots", session)
}

// ReservedDirs are the directories that no volume may be mounted at or under.
func ReservedDirs() []string { return append(SystemDirs(), "/proc", "/dev", "/tmp", "/run", ownDir) }

func (v Volumes) rooted() bool { return len(v.Binds) > 0 && v.Binds[0].Path == "/" }

func (t *Table) addVolumes(v Volumes) error {
	if v.Info == "" {
		return nil
	}
	t.add(Hidden, ownDir, "")
	t.add(Text, InfoPath, v.Info)
	binds := v.Binds
	if v.rooted() {
		binds = binds[1:]
	}
	for _, b := range binds {
		if i := slices.IndexFunc(t.Mounts, func(m Mount) bool { return project.Within(b.Path, m.Path) || project.Within(m.Path, b.Path) }); i >= 0 {
			return fault.Invalid.Errorf("invalid mount %s: it overlaps %s, which the sandbox needs; choose another path", b.Path, t.Mounts[i].Path)
		}
		t.Mounts = append(t.Mounts, b.Mount)
	}
	switch {
	case !v.rooted() || v.Binds[0].Kind == Hidden:
		return nil
	case v.Binds[0].Kind == Readable:
		return fault.Sandbox.Wrap(t.spreadRoot(v.Binds[0].Source))
	}
	return fault.Sandbox.Wrap(t.layRoot(v.Binds[0].Source))
}

// spreadRoot shows the entries of a read-only root one by one, since it can
// take no mount points.
func (t *Table) spreadRoot(source string) error {
	entries, err := os.ReadDir(source)
	for _, e := range entries {
		path := "/" + e.Name()
		if slices.Contains(ReservedDirs(), path) || slices.ContainsFunc(t.Mounts, func(m Mount) bool { return project.Within(m.Path, path) }) {
			continue
		}
		if target, err := os.Readlink(source + path); err == nil {
			t.add(Link, path, target)
		} else {
			t.add(Readable, path, source+path)
		}
	}
	return err
}

// layRoot puts a writable root under everything else, and makes the mount
// points in it. The directories that lead to one cannot be moved.
func (t *Table) layRoot(source string) error {
	over := t.Mounts
	t.Mounts = []Mount{{Writable, "/", source}}
	slices.SortStableFunc(over, func(a, b Mount) int { return len(a.Path) - len(b.Path) })
	for _, m := range append(over, Mount{Hidden, "/proc", ""}, Mount{Hidden, "/dev", ""}) {
		if under := t.At(m.Path); under.Kind != Writable || under.Source != filepath.Join(source, under.Path) {
			t.Mounts = append(t.Mounts, m)
			continue
		}
		if m.Kind == Link { // a symlink in the root could be replaced
			m = Mount{Readable, m.Path, resolve(m.Path)}
		}
		point := m.Path
		if info, err := os.Stat(m.Source); m.Kind == Text || err == nil && !info.IsDir() {
			point = filepath.Dir(point)
		}
		if err := MakeDir(source, point); err != nil {
			return fmt.Errorf("the root has something in the way of %s: %w", m.Path, err)
		}
		if m.Path != "/proc" && m.Path != "/dev" {
			t.cover(m.Kind, m.Path, m.Source)
		}
	}
	return nil
}

// MakeDir makes a directory under root, by way of no symlink.
func MakeDir(root, path string) error {
	return walkDown(root, path, func(dir *os.Root, name string) error { return dir.Mkdir(name, 0o777) })
}

// FindDir checks that there is a directory under root, by way of no symlink.
func FindDir(root, path string) error {
	return walkDown(root, path, func(*os.Root, string) error { return nil })
}

func walkDown(root, path string, prepare func(*os.Root, string) error) error {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer dir.Close()
	way := "."
	for part := range strings.SplitSeq(path, "/") {
		way = filepath.Join(way, part)
		info, err := dir.Lstat(way)
		if err != nil {
			if err := prepare(dir, way); err != nil && !os.IsExist(err) {
				return err
			}
			info, err = dir.Lstat(way)
		}
		if err != nil {
			return err
		} else if !info.IsDir() {
			return fmt.Errorf("%s is a symlink or a file, and must be a directory: %w", way, fs.ErrInvalid)
		}
	}
	return nil
}

// explain names the volume that refused a write.
func (v Volumes) explain(path string, err error) error {
	for _, b := range slices.Backward(v.Binds) {
		switch {
		case !project.Within(path, b.Path) || b.Volume == "":
		case b.Kind != Writable:
			return fmt.Errorf("%w; %s is in the volume %s, mounted read-only at %s. Write under a writable path instead; fs_info lists the mounts", err, path, b.Volume, b.Path)
		case strings.Contains(err.Error(), "quota"):
			return fmt.Errorf("%w; the volume %s is at its size limit, so delete something in %s first", err, b.Volume, b.Path)
		}
	}
	return fmt.Errorf("%w; fs_info lists where you can write", err)
}
