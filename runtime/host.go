package runtime

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/lsp"
	"ollie/runtime/sandbox"
	"ollie/runtime/text"
	"ollie/runtime/tool"
)

// A turn is the tool.Host of the tools that it runs. The methods that belong
// with processes, approvals, peers and subagents are in those files.

// systemPath stands in for a PATH that is not set.
const systemPath = "/usr/local/bin:/usr/bin:/bin"

// unconfined reports whether commands run without the sandbox. A read-only
// agent keeps it even under -yolo, since nothing else would hold it back.
func (s *Session) unconfined(r *rig) bool {
	return s.m.Flags.Yolo && s.Meta().Yolo && !r.access.ReadOnly && r.vfs == nil
}

// spec describes the session's sandbox, with one more elevation or none.
func (s *Session) spec(r *rig, e tool.Elevation) sandbox.Spec {
	meta := s.Meta()
	env := config.ToolEnv(r.cfg.Env)
	maps.Copy(env, meta.Env)
	env["PATH"] = cmp.Or(env["PATH"], systemPath)
	spec := sandbox.Spec{Session: s.key, Dir: meta.Cwd, Env: env}
	if spec.Unconfined = e == tool.Full || s.unconfined(r); spec.Unconfined {
		return spec
	}
	granted := func(want tool.Elevation) bool { return e == want || slices.Contains(s.root().Meta().Grants, want) }
	spec.Vars, spec.Access = meta.Vars, r.access
	spec.Network, spec.Git = spec.Network || granted(tool.Network), granted(tool.Git) && !spec.ReadOnly
	return spec
}

func (s *Session) describeSandbox(r *rig) string {
	if s.unconfined(r) {
		return "none"
	}
	description := "you can write to the working directory and /tmp"
	switch {
	case r.vfs != nil && r.vfs.Mode != "":
		description = "you can write to /tmp, and where the mounts allow"
	case r.access.ReadOnly:
		description = "read-only, apart from /tmp"
	case len(r.access.Write) > 0:
		description += ", and to " + strings.Join(r.access.Write, ", ")
	}
	if len(r.access.Read) > 0 {
		description += "; you can also read " + strings.Join(r.access.Read, ", ")
	}
	if r.access.Network {
		description += "; the network is open"
	}
	return description
}

// Box implements tool.Host.
func (t *turn) Box(ctx context.Context, e tool.Elevation) (*sandbox.Box, error) {
	t.mayWrite(ctx)
	spec := t.spec(t.rig, e)
	if err := t.mountVolumes(ctx, &spec); err != nil {
		return nil, err
	}
	return t.boxes.Box(ctx, t.rig.cfg, spec)
}

// LanguageServers implements tool.Host.
func (t *turn) LanguageServers() *lsp.Set {
	t.lsp.SetIdle(t.rig.cfg.ServerIdle)
	return &t.lsp
}

// Strict implements tool.Host.
func (t *turn) Strict() bool { return t.rig.strict }

// Stamp implements tool.Host.
func (t *turn) Stamp(path string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ledger.Stamps[path]
}

// SetStamp implements tool.Host.
func (t *turn) SetStamp(path, stamp string) error {
	return t.use(func() error { return t.record(Record{Op: OpRead, Path: path, Text: stamp}) })
}

// MemoryFile implements tool.Host.
func (t *turn) MemoryFile() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return filepath.Join(t.rig.cfg.Memory(), t.surroundings(t.rig).project.Scope(t.Meta().Vars)+".md")
}

// Skill implements tool.Host.
func (t *turn) Skill(name string) (string, error) {
	var names []string
	for _, skill := range t.rig.skills {
		if skill.Name == name {
			return fmt.Sprintf("The files of this skill are in %s.\n\n%s", skill.Dir, skill.Body), nil
		}
		names = append(names, skill.Name)
	}
	return "", fault.NotFound.Errorf("skill %q not found; the skills are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}

// Find implements tool.Host.
func (t *turn) Find(name string) (tool.Tool, error) {
	name = tool.ToolName(name)
	if found, ok := t.rig.tools[name]; ok {
		return found, nil
	}
	if found, ok := t.findMCP(name); ok {
		return found, nil
	}
	if _, ok := t.rig.catalog[name]; ok {
		return tool.Tool{}, fault.Denied.Errorf("this agent may not use the tool %s", name)
	}
	names := slices.Sorted(maps.Keys(t.rig.tools))
	return tool.Tool{}, fault.NotFound.Errorf("there is no tool %q; the nearest is %s, and they are: %s", name, text.Nearest(name, names), strings.Join(names, ", "))
}

// Load implements tool.Host.
func (t *turn) Load(name string) error {
	if err := t.learnTools(name); err != nil {
		return err
	}
	return t.use(func() error {
		if slices.Contains(t.rig.AutoLoad, name) || slices.Contains(t.Meta().Tools, name) {
			return nil
		}
		return t.saveMeta("config", func(meta *Meta) { meta.Tools = append(slices.Clip(meta.Tools), name) })
	})
}
