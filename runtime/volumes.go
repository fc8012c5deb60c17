package runtime

import (
	"cmp"
	"context"
	"io"
	"maps"
	"reflect"
	"slices"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/profile"
	"ollie/runtime/project"
	"ollie/runtime/sandbox"
	"ollie/runtime/tool"
	"ollie/runtime/volume"
)

var errVFSUnderYolo = fault.Denied.Errorf("permission denied: this agent has a vfs, which only the sandbox can give; restart the daemon without -yolo")

// admit checks, before anything runs or is made, that a session can have this
// agent, and binds the variables that the agent gives defaults.
func (m *Manager) admit(cfg *config.Config, a *agent, meta *Meta) error {
	vars, err := a.Bind(meta.Vars)
	if err != nil || a.VFS == nil && len(vars) == len(meta.Vars) {
		return err
	}
	if meta.Vars = vars; a.VFS != nil && m.Flags.Yolo && meta.Yolo {
		return errVFSUnderYolo
	}
	layout, err := a.VFS.Resolve(cfg, vars, false)
	for _, place := range layout.Places {
		for _, dir := range []string{cfg.Home, map[bool]string{false: meta.Cwd}[layout.Rooted()]} {
			if place.Path != "/" && (project.Within(place.Path, dir) || project.Within(dir, place.Path)) {
				return fault.Invalid.Errorf("invalid mount %s: it overlaps %s, which the sandbox needs; choose another path", place.Path, dir)
			}
		}
	}
	return err
}

// takeVFS gives a rig the file system of one of its session's line, which
// comes youngest first. A child works in its parent's, and can have no other.
func (r *rig) takeVFS(a *agent, member *Session) error {
	if r.agent != a && r.vfs != nil && !reflect.DeepEqual(r.vfs, a.VFS) {
		return fault.Denied.Errorf("permission denied: a child works in its parent's file system, so its agent cannot have another vfs")
	}
	if a.VFS != nil {
		r.vfs, r.vfsOwner = a.VFS, member.key
	}
	return nil
}

func (s *Session) layout(r *rig) (volume.Layout, error) {
	return r.vfs.Resolve(r.cfg, s.Meta().Vars, r.access.ReadOnly)
}

// Mounts implements tool.Host.
func (t *turn) Mounts() (string, error) {
	layout, err := t.layout(t.rig)
	if err != nil {
		return "", err
	}
	return layout.Table(t.Meta().Cwd, t.rig.access.ReadOnly), nil
}

func (s *Session) describeMounts(r *rig) string {
	if r.vfs == nil {
		return ""
	}
	layout, err := s.layout(r)
	if err != nil {
		return "\nYour tools will not run: " + err.Error()
	}
	return "\nMounts, as also in " + sandbox.InfoPath + ", with limits in bytes. Named volumes outlive this session, and an ephemeral root lasts one tool call:\n" +
		layout.Table(s.Meta().Cwd, r.access.ReadOnly)
}

// mountVolumes adds the session's volumes to a sandbox's spec.
func (t *turn) mountVolumes(ctx context.Context, spec *sandbox.Spec) error {
	if t.rig.vfs == nil {
		return nil
	}
	layout, err := t.layout(t.rig)
	if err != nil {
		return fault.KindOf(err).Errorf("no tool will run, since the session's files cannot be mounted: %w", err)
	}
	spec.Volumes, err = t.m.volumes.Mount(ctx, t.rig.cfg, layout, t.rig.vfsOwner)
	spec.Info, spec.Git = layout.Table(spec.Dir, spec.ReadOnly), spec.Git && !layout.Rooted()
	return err
}

// Volumes describes the declared volumes.
func (m *Manager) Volumes() ([]volume.Status, error) {
	cfg, err := m.Config.Load()
	if err != nil {
		return nil, err
	}
	return volume.List(cfg), nil
}

// ApplyAgent checks a profile against the declarations, and installs it.
func (m *Manager) ApplyAgent(file string, data []byte) (name string, replaced bool, warnings []string, err error) {
	cfg, err := m.Config.Load()
	if err != nil {
		return "", false, nil, err
	}
	p, err := profile.Parse(cfg, file, data, slices.Sorted(maps.Keys(m.catalog(cfg))))
	if err == nil {
		err = p.VFS.Declared(cfg)
	}
	if err == nil && p.VFS != nil && m.Flags.Yolo {
		err = errVFSUnderYolo
	}
	if err != nil {
		return "", false, nil, err
	}
	name, replaced, err = p.Install(cfg.Paths, file, data)
	return name, replaced, p.Warnings, err
}

// A Script is a program of the user's own, for RunCode.
type Script struct {
	Name, Code     string
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// RunCode runs a script in the session's sandbox, with no model, and returns
// its exit code. It is killed if ctx ends.
func (s *Session) RunCode(ctx context.Context, script Script) (exit int, err error) {
	t := new(turn)
	run := func(t *turn) (err error) {
		defer context.AfterFunc(ctx, func() { t.cancel(errInterrupted) })()
		if t.rig, err = t.equip(t.ctx); err != nil {
			return err
		}
		box, err := t.Box(t.ctx, tool.None)
		if err != nil {
			return err
		}
		argv, cleanUp, err := tool.Program(box, script.Name, script.Code)
		if err != nil {
			return err
		}
		defer cleanUp()
		exit, err = box.Run(t.ctx, sandbox.Command{
			Argv: append(argv, script.Args...), Env: t.Env(), Stdin: script.Stdin, Stdout: script.Stdout, Stderr: script.Stderr,
		})
		return err
	}
	var failure error // the caller's to report, and not the chat's
	if err := s.use(func() error {
		if err := cmp.Or(s.idle("run the script"), checkPrompt(script.Code+".")); err != nil {
			return err
		}
		s.start(t, func(t *turn) error {
			failure = run(t)
			return nil
		})
		return nil
	}); err != nil {
		return 0, err
	}
	<-t.ended
	return exit, failure
}
