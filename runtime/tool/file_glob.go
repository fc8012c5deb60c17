package tool

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ollie/runtime/limit"
	"ollie/runtime/project"
)

type searchArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty" doc:"Where to look; default the working directory"`
}

func (a searchArgs) path() string { return a.Path }

func fileGlob() Tool {
	return onFiles("file_glob", "Find files by a pattern such as *.go (at any depth) or src/**/*.ts. Skips what git ignores.", glob).reading()
}

// walk visits what git does not ignore under dir.
func (v *visit) walk(ctx context.Context, dir string, each func(project.Entry) error) error {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	p := project.Find(dir, v.Home)
	if p.GitDir == "" && project.Within(dir, v.Dir) {
		p.Root = v.Dir
	}
	return p.Walk(dir, func(e project.Entry) error {
		if e.Ignored || ctx.Err() != nil {
			return ctx.Err()
		}
		return each(e)
	})
}

func glob(ctx context.Context, v *visit, a searchArgs) (string, error) {
	if !doublestar.ValidatePattern(a.Pattern) {
		return "", fmt.Errorf("%q is not a valid glob pattern", a.Pattern)
	}
	if _, err := os.Stat(v.Path); err != nil {
		return "", err
	}
	dir, pattern := doublestar.SplitPattern(a.Pattern)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(v.Path, dir)
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "no files match", nil //nolint:nilerr // the pattern's own directory is not there
	}
	byName := !strings.Contains(a.Pattern, "/")
	var out strings.Builder
	found := 0
	err = v.walk(ctx, dir, func(e project.Entry) error {
		name := strings.TrimPrefix(e.Path[len(dir):], "/")
		if byName {
			name = e.Name()
		}
		if !e.IsDir() && doublestar.MatchUnvalidated(pattern, name) {
			if found++; found <= limit.Matches {
				out.WriteString(v.name(e.Path) + "\n")
			}
		}
		if !byName && !strings.Contains(pattern, "**") && strings.Count(name, "/") >= strings.Count(pattern, "/") {
			return fs.SkipDir
		}
		return nil
	})
	switch {
	case found == 0:
		return "no files match", err
	case found > limit.Matches:
		fmt.Fprintf(&out, "[and %d more; narrow the pattern]", found-limit.Matches)
	}
	return out.String(), err
}
