package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
)

// An Entry is a file or directory met on a walk.
type Entry struct {
	fs.DirEntry
	Path    string // absolute
	Ignored bool   // by git; .git itself counts as ignored
}

// rules are the patterns of one directory, over those of the ones above it.
type rules struct {
	prefix  string // the directory, with a final slash
	matcher *gitignore.Matcher
	above   *rules
}

func (r *rules) with(dir, file string) *rules {
	patterns := ReadSmall(file)
	if patterns == "" {
		return r
	}
	matcher := gitignore.New("")
	matcher.AddPatterns([]byte(strings.TrimPrefix(patterns, "\uFEFF")), "")
	return &rules{strings.TrimSuffix(dir, "/") + "/", matcher, r}
}

func (r *rules) ignores(path string, isDir bool) bool {
	if isDir {
		path += "/"
	}
	for ; r != nil; r = r.above {
		if m := r.matcher.MatchDetail(path[len(r.prefix):]); m.Matched {
			return m.Ignored
		}
	}
	return false
}

// Walk visits what is under dir, which lies in the project, in order of name.
// It enters neither ignored directories nor symlinks, and passes over what it
// cannot read. visit may return fs.SkipDir; any other error ends the walk.
// excludes names files of patterns that apply to the whole project.
func (p Project) Walk(dir string, visit func(Entry) error, excludes ...string) error {
	var r *rules
	if p.Common != "" {
		excludes = append(excludes, filepath.Join(p.Common, "info", "exclude"))
	}
	for _, file := range excludes {
		r = r.with(p.Root, file)
	}
	var above []string
	for d := dir; d != p.Root && d != "/"; {
		d = filepath.Dir(d)
		above = append(above, d)
	}
	for _, d := range slices.Backward(above) {
		r = r.with(d, filepath.Join(d, ".gitignore"))
	}
	if dir != p.Root && r.ignores(dir, true) {
		r = nil // asked for by name, so the rules that hide it do not apply
	}
	return walk(dir, r, visit)
}

func walk(dir string, r *rules, visit func(Entry) error) error {
	entries, _ := os.ReadDir(dir)
	prefix := strings.TrimSuffix(dir, "/") + "/"
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" }) {
		r = r.with(dir, prefix+".gitignore")
	}
	for _, d := range entries {
		e := Entry{DirEntry: d, Path: prefix + d.Name()}
		e.Ignored = d.Name() == ".git" || r.ignores(e.Path, d.IsDir())
		err := visit(e)
		if err == nil && d.IsDir() && !e.Ignored {
			err = walk(e.Path, r, visit)
		}
		if err != nil && err != fs.SkipDir { //nolint:errorlint // a sentinel that is never wrapped
			return err
		}
	}
	return nil
}
