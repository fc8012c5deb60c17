// Package fsapi is the file front end: the sessions and the user's files as a
// tree, served over 9P. docs/files.md describes each file.
package fsapi

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ollie/fsapi/ninep"
	"ollie/runtime"
	"ollie/runtime/complete"
	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/profile"
	"ollie/runtime/text"
	"ollie/runtime/tool"
)

// A tree is the state that the files share.
type tree struct {
	m       *runtime.Manager
	started time.Time
	tools   view
	drafts  drafts
	errors  errorLog
}

// New returns the root of the tree, and touches no file. about is what the file
// daemon says, beside what the Manager knows. To back a directory with something
// else, give it another Store here.
func New(m *runtime.Manager, about ...runtime.Setting) *ninep.Node {
	paths := m.Config.Paths
	t := &tree{m: m, started: time.Now(), tools: view{store: FlatDirStore(paths.Tools), names: new(names)}}
	cfg := func() *config.Config {
		c, _ := m.Config.Load() // a broken one still has its paths
		return c
	}
	over := func(dir, hidden string) Store {
		return overlay{func() string { return filepath.Join(paths.Config, dir) }, dir, hidden, t.started}
	}
	scratch := func() string {
		return cmp.Or(paths.Tilde(cfg().Env["OLLIE_TMP_PATH"]), filepath.Join(paths.Data, "tmp"))
	}
	backed := func(name string, store Store, a access, own ...entry) entry {
		return entry{name: name, node: t.dir(view{name, store, a, new(names)}, own...)}
	}
	entries := []entry{
		backed("a", over("agents", ""), readWrite),
		backed("m", FlatDirStore(paths.Memory), readWrite),
		backed("p", over("prompts", "system_prompt.md"), readOnly),
		backed("sk", SkillStore(func() []string { return cfg().SkillDirs() }), readWrite, readable("idx", func() (string, error) { return skillIndex(cfg()), nil })),
		backed("tmp", FlatDirStore(scratch), readWrite),
		backed("tr", FlatDirStore(func() string { return cfg().Transcripts() }), readOnly),
		backed("u", over("scripts/u", ""), runOnly),
		backed("x", over("scripts/x", ""), runOnly),
		t.toolsDir("t", readWrite),
		{name: "s", node: t.sessions("s", over("scripts/s", ""))},
		{name: "session", node: t.sessions("session", over("scripts/s", ""))},
		readable("backends", func() (string, error) { return lines(m.BackendNames()) }),
		readable("daemon", func() (string, error) { return t.describe(about), nil }),
		readable("errors", t.errors.text),
		readable("help", func() (string, error) {
			help, err := profile.ReadFile(paths, "help.md")
			return string(help), err
		}),
		t.input("approvals", t.approvals()),
		t.input("complete", form{most: limit.Request, reply: t.complete}),
	}
	return t.directory("/", func() []entry { return entries })
}

// An entry is a row in a directory's table: a file, or else a node of its own.
type entry struct {
	name string
	mode fs.FileMode
	size func() (int64, error) // nil where the content is made when it is read
	open func(flag int) (*ninep.File, error)
	node *ninep.Node
}

var errReadOnly = fault.Denied.Errorf("this file is read-only")

func nothing() error { return nil }

// directory makes a directory of a table.
func (t *tree) directory(id string, entries func() []entry) *ninep.Node {
	info := ninep.Info{Name: path.Base(id), ID: id, Mode: fs.ModeDir | 0o700, Time: t.started}
	return &ninep.Node{
		Stat: func() (ninep.Info, error) { return info, nil },
		Walk: func(name string) (*ninep.Node, error) {
			all := entries()
			if i := slices.IndexFunc(all, func(e entry) bool { return e.name == name }); i >= 0 {
				return t.node(id, all[i]), nil
			}
			return nil, ninep.ErrNotFound
		},
		List: func() (infos []ninep.Info, _ error) {
			for _, e := range entries() {
				if info, err := t.node(id, e).Stat(); err == nil { // or it has just gone
					infos = append(infos, info)
				}
			}
			return infos, nil
		},
	}
}

func (t *tree) node(dir string, e entry) *ninep.Node {
	if e.node != nil {
		return e.node
	}
	return &ninep.Node{
		Stat: func() (info ninep.Info, err error) {
			info = ninep.Info{Name: e.name, ID: dir + "/" + e.name, Mode: e.mode, Time: t.started}
			if e.size != nil {
				info.Size, err = e.size()
			}
			return info, err
		},
		Open: func(flag int) (*ninep.File, error) {
			if flag != os.O_RDONLY && e.mode&0o200 == 0 {
				return nil, errReadOnly
			}
			return e.open(flag)
		},
		Remove: nothing,
	}
}

func lines(items []string, err error) (string, error) {
	var out strings.Builder
	for _, item := range items {
		out.WriteString(item + "\n")
	}
	return out.String(), err
}

// line ends a text that is not empty with a newline.
func line(s string, err error) (string, error) {
	if s != "" && !strings.HasSuffix(s, "\n") {
		s += "\n"
	}
	return s, err
}

func (t *tree) toolsDir(id string, a access) entry {
	dir := t.dir(view{id, t.tools.store, a, t.tools.names}, readable("idx", func() (string, error) {
		var index strings.Builder
		for _, s := range tool.Scripts(t.m.Config.Paths.Tools()) {
			fmt.Fprintf(&index, "## %s\ndescription: %s\nargs: %s\n\n", s.Name, s.Description, s.Args)
		}
		return index.String(), nil
	}))
	if a == keepFiles {
		dir.Remove = nothing
	}
	return entry{name: "t", node: dir}
}

func skillIndex(cfg *config.Config) string {
	var index strings.Builder
	skills, _ := profile.Skills(cfg) // a session's chat reports the broken ones
	for _, s := range skills {
		fmt.Fprintf(&index, "## %s\ndescription: %s\n\n", s.Name, s.Description)
	}
	return index.String()
}

// describe is the file daemon. A session counts as busy if a restart would cut its work.
func (t *tree) describe(about []runtime.Setting) string {
	t.drafts.settleAll()
	sessions, busy := t.m.Sessions(), 0
	for _, s := range sessions {
		if s.State() != runtime.Idle || awaitsPrompt(s) || hasRunning(s) {
			busy++
		}
	}
	return runtime.FormatSettings(about) + fmt.Sprintf("sessions=%d\nbusy=%d\n", len(sessions), busy)
}

// complete takes key=value fields with a NUL between them, since code has newlines.
func (t *tree) complete(request string) (reply, error) {
	var r complete.Request
	fields := map[string]*string{
		"cwd": &r.Cwd, "file": &r.File, "prefix": &r.Prefix, "suffix": &r.Suffix, "context": &r.Context, "backend": &r.Backend, "model": &r.Model,
	}
	for field := range strings.SplitSeq(strings.TrimSuffix(request, "\x00"), "\x00") {
		key, value, _ := strings.Cut(field, "=")
		if fields[key] == nil {
			return nil, fault.Invalid.Errorf("invalid key %.40q; the keys are cwd, file, prefix, suffix, context, backend and model", key)
		}
		*fields[key] = text.Clean(value)
	}
	return func(ctx context.Context) (string, error) { return t.m.Complete(ctx, r) }, nil
}
