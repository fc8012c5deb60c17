// Package sandbox runs a session's commands and file tools.
//
// A Spec says what a session may reach. Plan turns it into a table of mounts,
// and bubblewrap builds a Box from the table. Inside the Box a helper, which is
// this same program, starts commands and runs the file tools, so the kernel
// holds both to the one table.
package sandbox

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/project"
)

// Access is what a profile adds to the default sandbox, or takes from it.
type Access struct {
	Network  bool           `yaml:"network"`
	Read     config.Strings `yaml:"read"`
	Write    config.Strings `yaml:"write"`
	ReadOnly bool           `yaml:"readOnly"`
}

// Narrow returns the part of a that outer also has.
func (a Access) Narrow(outer Access) Access {
	under := func(paths []string, dirs []string) []string {
		return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			return !slices.ContainsFunc(dirs, func(dir string) bool { return project.Within(resolve(path), resolve(dir)) })
		})
	}
	return Access{
		Network:  a.Network && outer.Network,
		Read:     under(slices.Concat(a.Read, a.Write), slices.Concat(outer.Read, outer.Write)),
		Write:    under(a.Write, outer.Write),
		ReadOnly: a.ReadOnly || outer.ReadOnly,
	}
}

// A Spec describes one sandbox.
type Spec struct {
	Session string // the session's key, which names its /tmp
	Dir     string // the working directory, with no symlink in it
	Vars    map[string]string
	Env     map[string]string // the allow-listed environment
	Access
	Git        bool // .git is writable, apart from its config and hooks
	Unconfined bool // no sandbox: only the helper, which leaves no orphans
	Volumes
}

// A MountKind says what appears at a Mount's path.
type MountKind int

// The kinds of mount.
const (
	Readable MountKind = iota // Source, read-only
	Writable                  // Source
	Private                   // Source, a writable directory that ollie made
	Hidden                    // an empty, read-only directory
	Denied                    // a file that cannot be opened
	Link                      // a symlink to Source
	Text                      // a read-only file whose content is Source
)

// A Mount is one row of the table.
type Mount struct {
	Kind   MountKind
	Path   string
	Source string
}

// A Table is everything that a sandbox can see. A longer path lies over a
// shorter one, and of two equal paths the later wins.
type Table struct {
	Mounts []Mount
	Env    map[string]string
	guard  guard
}

// SystemDirs are the host's directories that every sandbox sees, read-only.
func SystemDirs() []string {
	return []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix", "/gnu", "/sys"}
}

// TmpDir is the host's directory behind a session's /tmp.
func TmpDir(paths config.Paths, session string) string {
	return filepath.Join(paths.Cache, "tmp", session)
}

// resolve returns path without symlinks, or as it is if it does not exist.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

// Plan works out the table for a spec.
func Plan(cfg *config.Config, spec Spec) (*Table, error) {
	if resolved, err := filepath.EvalSymlinks(spec.Dir); (err != nil || resolved != spec.Dir) && !spec.rooted() {
		return nil, fault.NotFound.Errorf("the working directory %s is gone or has become a symlink; set another with /cwd", spec.Dir)
	}
	home := resolve(cfg.Home)
	proj := project.Find(spec.Dir, home)
	state := filepath.Join(cfg.Cache, "projects", proj.Scope(spec.Vars))
	cache, tmp := filepath.Join(state, "home"), TmpDir(cfg.Paths, spec.Session)
	for _, dir := range []string{cache, tmp, cfg.Paths.Config} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fault.Sandbox.Wrap(err)
		}
	}
	secret := append(Secrets(cfg), spec.Backing...)
	if i := slices.IndexFunc(secret, func(dir string) bool { return project.Within(spec.Dir, dir) }); i >= 0 && !spec.rooted() {
		return nil, fault.Denied.Errorf("tools cannot work in %s, since the sandbox hides %s; set another directory with /cwd", spec.Dir, secret[i])
	}

	t := &Table{Env: maps.Clone(spec.Env)}
	maps.Copy(t.Env, map[string]string{"HOME": home, "TMPDIR": "/tmp", "SHELL": "/bin/bash"})
	t.addSystem(spec.Network)
	t.add(Private, "/tmp", resolve(tmp))
	if spec.rooted() {
		t.add(Private, home, resolve(cache))
	} else if err := t.addWork(spec, proj, home, resolve(cache)); err != nil {
		return nil, err
	}
	t.addToolchains(home, proj.Root, spec.Env)
	if identity := gitIdentity(cfg); identity != "" {
		t.add(Text, filepath.Join(home, ".gitconfig"), identity)
	}
	if home != cfg.Home && !t.showsHost(cfg.Home) {
		t.add(Link, cfg.Home, home)
	}
	t.addLinked(cfg, home)
	for _, path := range spec.Read {
		t.expose(Readable, path)
	}
	for _, path := range spec.Write {
		t.expose(writableUnless(spec.ReadOnly), path)
	}
	if err := t.protect(cfg, spec, proj, home, filepath.Join(state, "denied")); err != nil {
		return nil, fault.Sandbox.Wrap(err)
	}
	t.hide(secret)
	for _, dir := range append(cfg.SkillDirs(), cfg.Tools()) {
		t.expose(Readable, dir)
	}
	if err := t.addVolumes(spec.Volumes); err != nil {
		return nil, err
	}
	slices.SortStableFunc(t.Mounts, func(a, b Mount) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	return t, nil
}

func writableUnless(readOnly bool) MountKind {
	if readOnly {
		return Readable
	}
	return Writable
}

func (t *Table) add(kind MountKind, path, source string) {
	t.Mounts = append(t.Mounts, Mount{kind, path, source})
}

// At returns the mount that decides what is seen at path. It is Hidden where
// nothing is mounted.
func (t *Table) At(path string) Mount {
	found := Mount{Kind: Hidden}
	for _, m := range t.Mounts {
		if project.Within(path, m.Path) && len(m.Path) >= len(found.Path) {
			found = m
		}
	}
	return found
}

// showsHost reports whether the sandbox sees the host's own file at path.
func (t *Table) showsHost(path string) bool {
	m := t.At(path)
	return m.Kind == Readable || m.Kind == Writable || m.Kind == Link
}

// expose shows a host path, if it exists, under the name that was given.
func (t *Table) expose(kind MountKind, path string) {
	source, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) || source == "/" {
		return
	}
	if path = filepath.Clean(path); path != source {
		if t.At(path).Kind == Writable {
			return // a link that a command could have made
		}
		if !t.showsHost(path) && resolve(filepath.Dir(path)) == filepath.Dir(path) {
			t.add(Link, path, source)
		} else if !t.showsHost(path) {
			t.add(kind, path, source)
			return
		}
	}
	if seen := t.At(source).Kind; seen != Writable && (seen != Readable || kind == Writable) {
		t.add(kind, source, source)
	}
}

func (t *Table) addSystem(network bool) {
	for _, dir := range SystemDirs() {
		if target, err := os.Readlink(dir); err == nil {
			t.add(Link, dir, target)
		} else {
			t.expose(Readable, dir)
		}
	}
	if network {
		t.expose(Readable, "/etc/resolv.conf") // often a link into /run
	}
}

// addWork adds the home directory, the project and the working directory.
func (t *Table) addWork(spec Spec, proj project.Project, home, cache string) error {
	kind := writableUnless(spec.ReadOnly)
	if !project.Within(home, spec.Dir) {
		t.add(Private, home, cache)
		t.expose(Readable, proj.Root)
		t.expose(writableUnless(!spec.Git), proj.Common)
		t.add(kind, spec.Dir, spec.Dir)
		return nil
	}
	if spec.Dir != "/" {
		t.add(kind, spec.Dir, spec.Dir)
	}
	t.add(Hidden, home, "")
	t.add(Private, filepath.Join(home, ".cache"), cache)
	entries, err := os.ReadDir(home)
	for _, e := range entries {
		switch path := filepath.Join(home, e.Name()); {
		case strings.HasPrefix(e.Name(), ".") || e.Name() == "mnt": // file trees get mounted in ~/mnt
		case e.IsDir() || e.Type().IsRegular():
			t.add(Readable, path, path)
		default:
			if target, err := os.Readlink(path); err == nil {
				t.add(Link, path, target)
			}
		}
	}
	return fault.Sandbox.Wrap(err)
}

// Secrets lists what no sandbox may see, whatever its profile asks for.
func Secrets(cfg *config.Config) []string {
	paths := append(cfg.OwnDirs(), "/proc", "/dev", "/run/user", "/run/dbus", "/tmp/.X11-unix", "/tmp/.ICE-unix", cfg.Env["SSH_AUTH_SOCK"])
	for _, part := range strings.FieldsFunc(cfg.Env["DBUS_SESSION_BUS_ADDRESS"], func(r rune) bool { return strings.ContainsRune(":,;", r) }) {
		if socket, ok := strings.CutPrefix(part, "path="); ok {
			paths = append(paths, socket)
		}
	}
	// A dotfiles repository may hold the files that these link to.
	paths = append(paths, cfg.EnvFile(), filepath.Join(cfg.Paths.Config, "config.yaml"))
	paths = slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
	for i, path := range paths {
		if path == cfg.MountPoint() { // touching the mount itself would call into this daemon
			paths[i] = filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
		} else {
			paths[i] = resolve(path)
		}
	}
	mounts, _ := os.ReadFile("/proc/self/mounts")
	for line := range strings.Lines(string(mounts)) {
		if f := strings.Fields(line); len(f) > 2 && (f[2] == "fuse.ollie" || f[2] == "9p" && strings.Contains(f[0], "ollie")) {
			paths = append(paths, strings.ReplaceAll(f[1], `\040`, " "))
		}
	}
	return paths
}

// hide covers each of paths that the table would show, and drops the mounts
// that lead into one.
func (t *Table) hide(paths []string) {
	for _, path := range paths {
		t.Mounts = slices.DeleteFunc(t.Mounts, func(m Mount) bool {
			return (m.Kind == Readable || m.Kind == Writable) && project.Within(m.Source, path)
		})
		for _, m := range slices.Clone(t.Mounts) {
			if m.Kind != Readable && m.Kind != Writable || !project.Within(path, m.Source) {
				continue
			}
			inside := m.Path + path[len(m.Source):]
			if t.At(inside) != m {
				continue
			}
			// The directory's listing gives the type without entering a mount.
			siblings, _ := os.ReadDir(filepath.Dir(path))
			for _, e := range siblings {
				if e.Name() == filepath.Base(path) && e.IsDir() {
					t.cover(Hidden, inside, "")
				} else if e.Name() == filepath.Base(path) {
					t.cover(Denied, inside, "")
				}
			}
		}
	}
}

// cover mounts something over path. The writable directories above it become
// mount points, which cannot be renamed, so that it cannot be moved aside.
func (t *Table) cover(kind MountKind, path, source string) {
	if under := t.At(path); under.Kind == Writable {
		for dir := filepath.Dir(path); len(dir) > len(under.Path); dir = filepath.Dir(dir) {
			t.add(Writable, dir, filepath.Join(under.Source, dir[len(under.Path):]))
		}
	}
	t.add(kind, path, source)
}
