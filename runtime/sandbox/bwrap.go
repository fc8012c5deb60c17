package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"ollie/runtime/fault"
)

// helperPath is where this program appears inside a sandbox.
const helperPath = ownDir + "/helper"

// A launch is a command line and the files that it refers to by number.
type launch struct {
	args  []string
	files []*os.File // from descriptor 3 on
}

func (l *launch) add(args ...string) { l.args = append(l.args, args...) }

func (l *launch) pass(f *os.File) string {
	l.files = append(l.files, f)
	return strconv.Itoa(2 + len(l.files))
}

func (l *launch) close() {
	for _, f := range l.files {
		f.Close()
	}
}

// bwrap writes the bubblewrap command that builds t.
func (l *launch) bwrap(t *Table, spec Spec) error {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return errors.New("bubblewrap is not installed; install the package named bubblewrap")
	}
	l.add(program, "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL",
		"--new-session", "--die-with-parent", "--clearenv", "--as-pid-1")
	var sealed []string
	if t.At("/").Kind == Hidden {
		sealed = append(sealed, "/")
	}
	placed := &Table{}
	for _, m := range t.Mounts {
		if err := clearWay(placed.At(m.Path), m.Path); err != nil {
			return err
		}
		if err := l.mount(m); err != nil {
			return err
		}
		placed.Mounts = append(placed.Mounts, m)
		if m.Kind == Hidden && t.At(m.Path) == m {
			sealed = append(sealed, m.Path)
		}
	}
	l.add("--proc", "/proc", "--dev", "/dev")
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	if name, _ := os.Readlink("/proc/self/exe"); strings.HasSuffix(name, " (deleted)") { // by an upgrade
		l.add("--perms", "0555", "--ro-bind-data", l.pass(self), helperPath)
	} else {
		l.add("--ro-bind-fd", l.pass(self), helperPath)
	}
	for _, path := range sealed {
		l.add("--remount-ro", path)
	}
	if spec.Network {
		l.add("--share-net")
	}
	l.add("--chdir", "/", helperPath, helperFlag)
	if spec.Network {
		l.add(scopeFlag)
	}
	return nil
}

func (l *launch) mount(m Mount) error {
	switch m.Kind {
	case Hidden:
		l.add("--tmpfs", m.Path)
	case Denied: // devices do not open on a bind mount
		l.add("--ro-bind", "/dev/null", m.Path)
	case Link:
		l.add("--symlink", m.Source, m.Path)
	case Text:
		fd, err := unix.MemfdCreate("text", unix.MFD_CLOEXEC)
		if err != nil {
			return err
		}
		l.add("--ro-bind-data", l.pass(os.NewFile(uintptr(fd), m.Path)), m.Path)
		_, err = unix.Pwrite(fd, []byte(m.Source), 0)
		return err
	case Readable, Writable, Private:
		// By descriptor, so that a symlink put there since Plan is not followed.
		fd, err := unix.Openat2(unix.AT_FDCWD, m.Source, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
		if err != nil {
			return &fs.PathError{Op: "open", Path: m.Source, Err: err}
		}
		option := "--bind-fd"
		if m.Kind == Readable {
			option = "--ro-bind-fd"
		}
		l.add(option, l.pass(os.NewFile(uintptr(fd), m.Source)), m.Path)
	}
	return nil
}

// clearWay removes a symlink that an earlier command left in a private
// directory, where bubblewrap would follow it to make the mount point at path.
func clearWay(under Mount, path string) error {
	if under.Kind != Private {
		return nil
	}
	root, err := os.OpenRoot(under.Source)
	if err != nil {
		return err
	}
	defer root.Close()
	way := "."
	for part := range strings.SplitSeq(path[len(under.Path):], "/") {
		way = filepath.Join(way, part)
		if info, err := root.Lstat(way); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return root.Remove(way)
		}
	}
	return nil
}

// cannotStart explains a sandbox that did not come up.
func cannotStart(cause string) error {
	fix := ""
	switch {
	case strings.Contains(cause, "Unknown option"):
		fix = "; update bubblewrap to 0.10 or later"
	case strings.Contains(cause, "uid map") || strings.Contains(cause, "namespace") || strings.Contains(cause, "RTM_NEWADDR"):
		fix = "; this system must allow user namespaces. On Ubuntu 24.04 and later, install apparmor-profiles and run " +
			"`sudo apparmor_parser -r /usr/share/apparmor/extra-profiles/bwrap-userns-restrict`"
	}
	return fault.Sandbox.Errorf("the sandbox cannot start, so no tool will run: %s%s", strings.TrimSpace(cause), fix)
}
