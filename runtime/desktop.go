package runtime

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"ollie/runtime/fault"
	"ollie/runtime/project"
	"ollie/runtime/sandbox"
)

// A Desktop is the user's graphical session.
type Desktop interface {
	// Screenshot returns the contents of an image file of the whole screen.
	Screenshot(ctx context.Context) ([]byte, error)
	OpenURL(ctx context.Context, url string) error
	OpenFile(ctx context.Context, f *os.File) error
}

// onDesktop does something on the desktop once a person has allowed it, which
// is asked every time. The desktop may ask too, and gets as long again.
func (t *turn) onDesktop(ctx context.Context, a Approval, do func(context.Context, Desktop) error) error {
	switch {
	case t.m.Desktop == nil:
		return errors.New("the daemon has no session bus, so it cannot reach the desktop")
	case t.Parent() != nil || t.rig.access.ReadOnly || t.rig.vfs != nil:
		return fault.Denied.Errorf("denied: a subagent, a read-only agent and one with mounts cannot use the desktop")
	}
	if _, err := t.askPerson(ctx, a); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.rig.cfg.ApprovalTimeout, errors.New("the desktop did not answer"))
	defer cancel()
	return do(ctx, t.m.Desktop)
}

// Screenshot implements tool.Host.
func (t *turn) Screenshot(ctx context.Context, reason string) (data []byte, err error) {
	a := Approval{Kind: "screenshot", Summary: "take a screenshot", Command: "send the whole screen to " + t.Meta().Backend, Reason: reason}
	err = t.onDesktop(ctx, a, func(ctx context.Context, d Desktop) error {
		data, err = d.Screenshot(ctx)
		return err
	})
	return data, err
}

// Open implements tool.Host.
func (t *turn) Open(ctx context.Context, target, reason string) error {
	_, notAFile := os.Lstat(filepath.Join(t.Meta().Cwd, target)) // a name can have a colon
	switch u, err := url.Parse(target); {
	case err != nil || u.Scheme == "":
	case u.Scheme == "file":
		target = u.Path
	case u.Scheme == "http" || u.Scheme == "https" || u.Scheme == "mailto":
		a := Approval{Kind: "open", Summary: "open a link", Command: u.String(), Reason: reason}
		return t.onDesktop(ctx, a, func(ctx context.Context, d Desktop) error { return d.OpenURL(ctx, a.Command) })
	case notAFile != nil:
		return fmt.Errorf("only files and http, https and mailto links are opened, not %s", u.Scheme)
	}
	f, err := t.openForDesktop(target)
	if err != nil {
		return err
	}
	defer f.Close()
	a := Approval{Kind: "open", Summary: "open a file", Command: f.Name(), Reason: reason}
	return t.onDesktop(ctx, a, func(ctx context.Context, d Desktop) error { return d.OpenFile(ctx, f) })
}

// openForDesktop opens a file of the project or of the session's /tmp, under
// its real name, unless a desktop would run it.
func (t *turn) openForDesktop(path string) (*os.File, error) {
	dir, tmp := t.Meta().Cwd, sandbox.TmpDir(t.rig.cfg.Paths, t.key)
	if path = filepath.Clean(path); !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	} else if project.Within(path, tmp) {
		dir = tmp
	} else if rest, ok := strings.CutPrefix(path, "/tmp/"); ok && !project.Within(path, dir) {
		dir, path = tmp, filepath.Join(tmp, rest)
	}
	outside := fault.Denied.Errorf("denied: only files in the working directory and /tmp are opened")
	if !project.Within(path, dir) {
		return nil, outside
	}
	path, err := filepath.EvalSymlinks(path)
	if dir, _ = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	} else if !project.Within(path, dir) {
		return nil, outside
	}
	root, err := os.OpenRoot(dir) // against a link that is swapped in meanwhile
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name, _ := filepath.Rel(dir, path)
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.IsDir() && (!info.Mode().IsRegular() || info.Mode()&0o111 != 0 || strings.EqualFold(filepath.Ext(path), ".desktop")) {
		f.Close()
		return nil, fault.Denied.Errorf("denied: %s is a program, a launcher or a special file, and opening it could run it", name)
	}
	return f, nil
}
