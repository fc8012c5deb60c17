package tool

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"ollie/runtime/limit"
	"ollie/runtime/lsp"
	"ollie/runtime/project"
	"ollie/runtime/text"
)

// The language-server tools' jobs in the sandbox. A server may name any path,
// so only the sandbox reads what it points at.
const (
	surveyJob = "lsp survey"
	quoteJob  = "lsp quote"
)

// survey returns a file's text, and stamps the project's files in its language.
func survey(ctx context.Context, v *visit) (string, error) {
	data, err := v.current()
	if err != nil {
		return "", err
	} else if len(data) > limit.SourceFile {
		return "", fmt.Errorf("%s is over the limit of %d MiB for a language server", v.name(v.Path), limit.SourceFile>>20)
	}
	v.Stamps = map[string]string{}
	watched, dirs := lsp.Watched(v.Path), 0
	err = v.walk(ctx, v.Dir, func(e project.Entry) error {
		if e.IsDir() {
			if dirs++; dirs > limit.ScannedDirs {
				return fs.SkipDir
			}
		} else if watched(e.Name()) {
			if info, err := e.Info(); err == nil {
				v.Stamps[e.Path] = fmt.Sprint(info.ModTime().UnixNano(), info.Size())
			}
		}
		return nil
	})
	return text.Saved(data), err
}

// quote lists findings, with the line itself where the server said nothing of it.
func quote(_ context.Context, v *visit) (string, error) {
	var out strings.Builder
	var lines []string
	for _, f := range v.Findings {
		if f.Text == "" && f.Path != v.Path {
			v.Path = f.Path
			data, _ := v.current() // the place is of use without its text
			lines = strings.Split(string(data), "\n")
		}
		if f.Text == "" && f.Line >= 1 && f.Line <= len(lines) {
			f.Text = text.Excerpt(lines[f.Line-1], 200)
		}
		fmt.Fprintf(&out, "%s:%d: %s\n", v.name(f.Path), f.Line, f.Text)
	}
	return out.String(), nil
}
