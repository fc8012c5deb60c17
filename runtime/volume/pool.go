package volume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/project"
	"ollie/runtime/sandbox"
)

// A Pool holds the daemon's limiters, one for each limited volume that has been
// mounted for writing. The zero Pool is ready to use.
type Pool struct {
	mu       sync.Mutex
	limiters map[string]*limiter // by the volume's directory
}

// Mount makes what a layout needs, and returns it as a sandbox takes it. owner
// is the session whose per_session root it is.
func (p *Pool) Mount(ctx context.Context, cfg *config.Config, l Layout, owner string) (v sandbox.Volumes, err error) {
	v.Cwd = l.Cwd
	for _, name := range cfg.VolumeNames() {
		if dir, err := filepath.EvalSymlinks(cfg.Volumes[name].Path); err == nil && cfg.Volumes[name].Kind == config.LocalPath {
			v.Backing = append(v.Backing, dir)
		}
	}
	for _, place := range l.Places {
		var dir string
		if place.Mode == Named {
			dir, err = p.open(ctx, cfg, place)
		} else if dir, err = ownRoot(cfg, place.Mode, owner); place.Mode == Ephemeral {
			v.Ephemeral = dir
		}
		var b sandbox.Bind
		if err == nil {
			b, err = bind(dir, place)
		}
		if err != nil {
			return v, cmp.Or(context.Cause(ctx), fault.Sandbox.Errorf("cannot mount %s at %s: %w", cmp.Or(place.Volume, "the root"), place.Path, err))
		}
		v.Binds = append(v.Binds, b)
	}
	for _, b := range slices.Backward(v.Binds) {
		if !project.Within(l.Cwd, b.Path) {
			continue
		}
		if b.Kind == sandbox.Writable {
			err = fault.Sandbox.Wrap(sandbox.MakeDir(b.Source, l.Cwd[len(b.Path):]))
		}
		break
	}
	return v, err
}

func ownRoot(cfg *config.Config, mode Mode, owner string) (string, error) {
	dir := filepath.Join(sandbox.RootDir(cfg.Paths, owner), string(mode))
	err := os.MkdirAll(dir, 0o700)
	if err == nil && mode == Ephemeral {
		dir, err = os.MkdirTemp(dir, "")
	}
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// open returns the directory through which a place reaches its volume.
func (p *Pool) open(ctx context.Context, cfg *config.Config, place Place) (string, error) {
	declared := cfg.Volumes[place.Volume]
	if declared.Kind == config.ManagedLocal {
		if err := os.MkdirAll(declared.Path, 0o700); err != nil {
			return "", err
		}
	}
	dir, err := filepath.EvalSymlinks(declared.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s does not exist, and ollie never makes a local-path volume; create it", declared.Path)
	}
	if err = cmp.Or(err, apart(cfg, place.Volume, dir)); err != nil || place.Access == config.ReadOnly || place.Limit == config.Unlimited {
		return dir, err
	}
	p.mu.Lock()
	l := p.limiters[dir]
	if l == nil {
		if l = (&limiter{dir: dir}); p.limiters == nil {
			p.limiters = map[string]*limiter{}
		}
		p.limiters[dir] = l
	}
	p.mu.Unlock()
	return l.open(ctx, filepath.Join(cfg.Runtime, "ollie", "volumes"), place.Limit)
}

// apart checks that a volume shares no files with another, which would get
// round its limit and access, or with ollie's own directories.
func apart(cfg *config.Config, name, dir string) error {
	overlaps := func(other string) bool {
		other, err := filepath.EvalSymlinks(other)
		return err == nil && (project.Within(dir, other) || project.Within(other, dir))
	}
	for other, declared := range cfg.Volumes {
		if other != name && overlaps(declared.Path) {
			return fmt.Errorf("it shares files with the volume %s; give each a directory of its own, or use subPath", other)
		}
	}
	if cfg.Volumes[name].Kind == config.LocalPath {
		for _, secret := range sandbox.Secrets(cfg) {
			if project.Within(dir, secret) || project.Within(secret, dir) {
				return fmt.Errorf("it overlaps %s, which no sandbox may see; choose another path", secret)
			}
		}
	}
	return nil
}

// bind finds a place's subPath in dir, and makes it for a writable mount.
func bind(dir string, place Place) (b sandbox.Bind, err error) {
	b = sandbox.Bind{Volume: place.Volume, Mount: sandbox.Mount{Kind: sandbox.Writable, Path: place.Path, Source: filepath.Join(dir, place.SubPath)}}
	if place.Access == config.ReadWrite {
		return b, sandbox.MakeDir(dir, place.SubPath)
	}
	b.Kind = sandbox.Readable
	if err = sandbox.FindDir(dir, place.SubPath); errors.Is(err, fs.ErrNotExist) {
		b.Kind, b.Source, err = sandbox.Hidden, "", nil
	}
	return b, err
}

// Close ends the limiters. The sandboxes must have ended.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.limiters {
		l.close()
	}
}

// A Status is a declared volume and its use.
type Status struct {
	Name string
	config.Volume
	Used int64
}

// List describes the declared volumes, and creates none.
func List(cfg *config.Config) []Status {
	var list []Status
	for _, name := range cfg.VolumeNames() {
		used, _ := count(strings.TrimSuffix(cfg.Volumes[name].Path, "/")+"/", nil) // what cannot be read is left out
		list = append(list, Status{name, cfg.Volumes[name], used.bytes})
	}
	return list
}
