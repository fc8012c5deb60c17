// Package volume gives sessions the directories that outlive them.
//
// config.yaml declares volumes, and a profile's VFS says where to mount them.
// Resolve checks one against the other and gives a Layout, touching nothing.
// A Pool then makes the directories, and holds each volume to its limit.
package volume

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/project"
	"ollie/runtime/sandbox"
)

// A Mode says what is behind the root or a mount.
type Mode string

// The modes. A mount is always Named.
const (
	Ephemeral  Mode = "ephemeral"   // empty for each command
	PerSession Mode = "per_session" // kept until the session is killed
	Named      Mode = "named"
)

// UnmarshalYAML implements yaml.Unmarshaler.
func (m *Mode) UnmarshalYAML(n *yaml.Node) error {
	switch *m = Mode(n.Value); *m {
	case Ephemeral, PerSession, Named:
		return nil
	case "persistent":
		return errors.New("there is no mode `persistent`; write `mode: named` and keep the `volume:` line, as in `vfs: {mode: named, volume: NAME}`. " +
			"A named volume keeps its files across commands, sessions and restarts; leave `access:` out to take what config.yaml declares")
	}
	return errors.New("must be ephemeral, per_session or named")
}

// A Mount is what a profile asks for at one path.
type Mount struct {
	Mode    Mode   `yaml:"mode"`
	Volume  string `yaml:"volume"`
	Access  string `yaml:"access"`
	SubPath string `yaml:"subPath"`
}

// A VFS is a profile's file system. With no Mode the root is the usual
// sandbox, with the project in it. A nil *VFS asks for nothing.
type VFS struct {
	Mount  `yaml:",inline"`
	Cwd    string           `yaml:"cwd"`
	Mounts map[string]Mount `yaml:"mounts"`
}

// all yields the root, if there is one, and the mounts in order.
func (v *VFS) all(yield func(string, Mount) bool) {
	if v == nil || v.Mount != (Mount{}) && !yield("/", v.Mount) {
		return
	}
	for _, at := range slices.Sorted(maps.Keys(v.Mounts)) {
		m := v.Mounts[at]
		if m.Mode = cmp.Or(m.Mode, Named); !yield(path.Clean(at), m) {
			return
		}
	}
}

func field(at string) string {
	if at == "/" {
		return "vfs"
	}
	return "vfs.mounts." + at
}

// Check finds what is wrong with v whatever is declared. variables are the
// names that its profile has.
func (v *VFS) Check(variables []string) error {
	if v == nil {
		return nil
	}
	sample := map[string]string{}
	for _, name := range variables {
		sample[name] = "x"
	}
	var seen []string
	for at := range v.Mounts {
		clean := path.Clean(at)
		if !path.IsAbs(at) || clean == "/" || clean != strings.TrimSuffix(at, "/") || strings.ContainsFunc(at, func(r rune) bool { return r < ' ' }) {
			return fmt.Errorf("vfs.mounts: %q must be a plain absolute path below /; to make a volume the root, write `vfs: {mode: named, volume: NAME}`", at)
		}
		if i := slices.IndexFunc(sandbox.ReservedDirs(), func(dir string) bool { return project.Within(clean, dir) }); i >= 0 {
			return fmt.Errorf("vfs.mounts: %s would lie over the system directory %s; mount it elsewhere, such as /data", at, sandbox.ReservedDirs()[i])
		}
		if i := slices.IndexFunc(seen, func(other string) bool { return project.Within(clean, other) || project.Within(other, clean) }); i >= 0 {
			return fmt.Errorf("vfs.mounts: one mount cannot be inside another, as %s is in %s; put them side by side", max(clean, seen[i]), min(clean, seen[i]))
		}
		seen = append(seen, clean)
	}
	for at, m := range v.all {
		if err := m.check(at, sample); err != nil {
			return fmt.Errorf("%s: %w", field(at), err)
		}
	}
	if _, err := v.cwd(sample); err != nil {
		return fmt.Errorf("vfs.cwd: %w", err)
	}
	return nil
}

func (m Mount) check(at string, vars map[string]string) error {
	switch {
	case at != "/" && m.Mode != Named:
		return errors.New("a mount's mode must be named")
	case m.Mode == Named && m.Volume == "":
		return errors.New("mode named needs `volume:`, the name of a declared volume")
	case m.Mode != Named && m.Volume+m.SubPath+m.Access != "":
		return errors.New("volume, subPath and access go with `mode: named`")
	case m.Access != "" && m.Access != config.ReadOnly && m.Access != config.ReadWrite:
		return errors.New("access must be read_only or read_write")
	}
	if _, err := expand(m.SubPath, vars); err != nil {
		return fmt.Errorf("subPath: %w", err)
	}
	return nil
}

var variable = regexp.MustCompile(`^\$\{vars\.(\w+)\}$`)

// expand puts variables into a relative path, each as exactly one component.
func expand(template string, vars map[string]string) (string, error) {
	if template == "" {
		return "", nil
	}
	parts := strings.Split(strings.TrimSuffix(template, "/"), "/")
	for i, part := range parts {
		what := fmt.Sprintf("%q", template)
		if name := variable.FindStringSubmatch(part); name != nil {
			value, bound := vars[name[1]]
			if !bound {
				return "", fmt.Errorf("the variable %s is missing; list it under `variables:`, and bind it when you make the session", name[1])
			}
			part, what = value, fmt.Sprintf("the variable %s is %.100q", name[1], value)
		} else if strings.Contains(part, "${") {
			return "", fmt.Errorf("in %q, a variable must be a whole part of the path, written ${vars.NAME}", template)
		}
		if part == "" || part == "." || part == ".." || strings.ContainsAny(part, "/\x00") || len(part) > 255 {
			return "", fmt.Errorf("%s, but each part of the path must be one directory's name: not empty, . or .., with no slash or NUL, and at most 255 bytes", what)
		}
		parts[i] = part
	}
	return path.Join(parts...), nil
}

func (v *VFS) cwd(vars map[string]string) (string, error) {
	if v.Cwd == "" && v.Mode == "" {
		return "", nil
	}
	below, absolute := strings.CutPrefix(cmp.Or(v.Cwd, "/"), "/")
	cwd, err := expand(below, vars)
	cwd = "/" + cwd
	inMount := slices.ContainsFunc(slices.Collect(maps.Keys(v.Mounts)), func(at string) bool { return project.Within(cwd, path.Clean(at)) })
	switch {
	case !absolute:
		err = errors.New("it must be an absolute path")
	case err == nil && v.Mode == "" && !inMount:
		err = errors.New("with no vfs.mode it must be in one of the mounts")
	}
	return cwd, err
}

// Declared checks v against the volumes of config.yaml.
func (v *VFS) Declared(cfg *config.Config) error {
	for at, m := range v.all {
		declared, ok := cfg.Volumes[m.Volume]
		switch {
		case m.Mode != Named:
		case !ok:
			return fault.NotFound.Errorf("%s: the volume %q is not declared in config.yaml; declared volumes: %s",
				field(at), m.Volume, cmp.Or(strings.Join(cfg.VolumeNames(), ", "), "none"))
		case m.Access == config.ReadWrite && declared.Access == config.ReadOnly:
			return fault.Denied.Errorf("%s: the volume %q is declared read_only; drop `access: read_write` or write `access: read_only`, or declare it read_write in config.yaml",
				field(at), m.Volume)
		}
	}
	return nil
}

// A Layout is a VFS as one session gets it.
type Layout struct {
	Cwd    string // empty for the session's own
	Places []Place
}

// A Place is the root or a mount, with its Access decided and its SubPath filled in.
type Place struct {
	Path string
	Mount
	Limit config.Size
}

// Resolve returns the layout for a session with these variables.
func (v *VFS) Resolve(cfg *config.Config, vars map[string]string, readOnly bool) (l Layout, err error) {
	if err := v.Declared(cfg); err != nil || v == nil {
		return l, err
	}
	for at, m := range v.all {
		p := Place{Path: at, Mount: m, Limit: config.Unlimited}
		if p.SubPath, err = expand(m.SubPath, vars); err != nil {
			return Layout{}, fault.Invalid.Errorf("invalid %s.subPath: %w", field(at), err)
		}
		if p.Access = cmp.Or(m.Access, cfg.Volumes[m.Volume].Access, config.ReadWrite); readOnly {
			p.Access = config.ReadOnly
		}
		if m.Mode == Named {
			p.Limit = *cfg.Volumes[m.Volume].SizeLimit
		}
		l.Places = append(l.Places, p)
	}
	if l.Cwd, err = v.cwd(vars); err != nil {
		return Layout{}, fault.Invalid.Errorf("invalid vfs.cwd: %w", err)
	}
	return l, nil
}

// Rooted reports whether the layout takes the place of the project.
func (l Layout) Rooted() bool { return len(l.Places) > 0 && l.Places[0].Path == "/" }

// Table has a line for each place: its path, its volume or else its mode, its
// access and its limit. dir is the session's own directory, and access its own.
func (l Layout) Table(dir string, readOnly bool) string {
	places := l.Places
	if !l.Rooted() {
		own := Place{dir, Mount{Mode: "cwd", Access: map[bool]string{false: config.ReadWrite, true: config.ReadOnly}[readOnly]}, config.Unlimited}
		places = append([]Place{own}, places...)
	}
	var table strings.Builder
	for _, p := range places {
		fmt.Fprintf(&table, "%s %s %s limit=%d\n", p.Path, cmp.Or(p.Volume, string(p.Mode)), p.Access, p.Limit)
	}
	return table.String()
}
