package fsapi

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"ollie/fsapi/ninep"
	"ollie/runtime"
	"ollie/runtime/fault"
)

// sessions is s/ or session/: the sessions, beside new, idx and the scripts.
func (t *tree) sessions(top string, scripts Store) *ninep.Node {
	dir := t.dir(view{top, scripts, runOnly, new(names)}, t.input("new", t.newForm()), readable("idx", t.index))
	walkFiles, listFiles := dir.Walk, dir.List
	dir.Walk = func(name string) (*ninep.Node, error) {
		s, err := t.m.Session(name)
		if err != nil {
			if file, err := walkFiles(name); err == nil && exists(file) {
				return file, nil
			}
			t.drafts.settle(nil)
			if s, err = t.m.Session(name); err != nil {
				return nil, err
			}
		}
		return t.session(top, s), nil
	}
	dir.List = func() ([]ninep.Info, error) {
		t.drafts.settle(nil)
		infos, err := listFiles()
		infos = slices.DeleteFunc(infos, func(file ninep.Info) bool {
			_, missing := t.m.Session(file.Name)
			return missing == nil
		})
		for _, s := range t.m.Sessions() {
			infos = append(infos, sessionInfo(top, s, s.ID()))
		}
		return infos, err
	}
	return dir
}

func exists(n *ninep.Node) bool {
	_, err := n.Stat()
	return err == nil
}

func (t *tree) index() (string, error) {
	t.drafts.settleAll()
	var rows []string
	for _, s := range t.m.Sessions() {
		meta := s.Meta()
		rows = append(rows, strings.Join([]string{s.ID(), spell(s.State()), meta.Cwd, meta.Backend, meta.Model}, "\t"))
	}
	return lines(rows, nil)
}

var errNoCwd = fault.Invalid.Errorf(`a session needs a cwd; write: echo "cwd=$PWD"`)

// hasEmptyCwd finds what an unset variable leaves, on a line that has ended.
func hasEmptyCwd(sofar []byte) bool {
	settings, _ := parseKeys(sofar[:bytes.LastIndexByte(sofar, '\n')+1], newKeys)
	return slices.Contains(settings, runtime.Setting{Key: "cwd"})
}

func (t *tree) newForm() form {
	whole := func(message []byte) (runtime.Options, error) {
		o, err := parseOptions(message)
		if err == nil && o.Cwd == "" && o.Parent == "" {
			err = errNoCwd
		}
		return o, err
	}
	return form{
		most:  maxKeys,
		shows: func() (string, error) { return newTemplate + strings.Join(newKeys, "=\n") + "=\n", nil },
		check: func(sofar []byte) error {
			o, err := parseOptions(sofar)
			if err != nil {
				return err
			}
			if o.Parent == "" && o.Cwd == "" && hasEmptyCwd(sofar) {
				return errNoCwd
			} else if o.Parent == "" {
				o.Cwd = cmp.Or(o.Cwd, "/") // a later write may bring it
			}
			return t.m.CheckCreate(o)
		},
		whole: func(sofar []byte) error {
			_, err := whole(sofar)
			return err
		},
		reply: func(message string) (reply, error) {
			o, err := whole([]byte(message))
			if err != nil {
				return nil, err
			}
			s, err := t.m.Create(o)
			if err != nil {
				return nil, err
			}
			return func(context.Context) (string, error) { return s.ID() + "\n", nil }, nil
		},
	}
}

// alive fails once a session has been killed. Unlike most of its methods, it loads nothing.
func (t *tree) alive(s *runtime.Session) error {
	for {
		id := s.ID()
		if found, _ := t.m.Session(id); found == s {
			return nil
		} else if id == s.ID() { // or it was renamed just now
			return errKilled
		}
	}
}
