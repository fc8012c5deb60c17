package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"

	"ollie/runtime/fault"
	"ollie/runtime/text"
)

// Export returns a page of the chat as Markdown, and the cursor of the next.
// The first is at 0, and an empty one is the end.
func (s *Session) Export(cursor int64) (string, int64, error) {
	entries, next, err := s.Entries(cursor, 0)
	if err != nil || len(entries) == 0 {
		return "", next, err
	}
	var out strings.Builder
	speaker := EntryKind("")
	if meta := s.Meta(); cursor == 0 {
		fmt.Fprintf(&out, "# %s\n\nAgent %s, on %s %s, in %s. Started %s.\n", s.ID(), meta.Agent, meta.Backend, meta.Model, meta.Cwd, meta.Created.Format(time.DateOnly))
	} else {
		speaker = Assistant
	}
	first, _ := s.Locate(entries[0].Index) // it was just read
	after, _ := s.Locate(entries[len(entries)-1].Index + 1)
	for i, e := range entries {
		if i == 0 && first.Cursor() < cursor { // the rest of a long answer
			out.WriteString(e.Text)
			continue
		}
		if e.Kind == User {
			speaker = User
			out.WriteString("\n## User\n")
		} else if speaker != Assistant && e.Kind != Notice && e.Kind != Error {
			speaker = Assistant
			out.WriteString("\n## Assistant\n")
		}
		if i == len(entries)-1 && after.Cursor() > next { // the next page has the rest
			out.WriteString("\n" + e.Text)
		} else {
			out.WriteString("\n" + e.markdown())
		}
	}
	return out.String(), next, nil
}

func (e Entry) markdown() string {
	content := strings.TrimRight(e.Text, "\n")
	switch e.Kind {
	case User, Assistant:
		// An answer that was cut inside a code block would swallow all that follows.
		if fence := openFence(content); fence != "" {
			content += "\n" + fence
		}
		return content + "\n"
	case Reasoning:
		return "<details><summary>Reasoning</summary>\n\n" + text.Fenced("text", content) + "\n</details>\n"
	case Call:
		name, args, _ := strings.Cut(strings.TrimSuffix(content, ")"), "(")
		return "Called `" + name + "`:\n\n" + text.Fenced("json", args)
	case Result, Failure:
		return text.Fenced("text", content)
	case Error:
		content = "**Error:** " + content
	case Notice:
	}
	return "> " + strings.ReplaceAll(content, "\n", "\n> ") + "\n"
}

var fenceLine = regexp.MustCompile("(?m)^( {0,3})(?:(`{3,})([^`\n]*)|(~{3,})(.*))$")

// openFence returns the fence of the code block that content ends in, if any.
// One that is indented is taken to be in a list, which ends it.
func openFence(content string) (open string) {
	for _, m := range fenceLine.FindAllStringSubmatch(content, -1) {
		if fence := m[2] + m[4]; open == "" && m[1] == "" {
			open = fence
		} else if strings.HasPrefix(fence, open) && strings.TrimSpace(m[3]+m[5]) == "" {
			open = ""
		}
	}
	return open
}

func exportCommand(_ context.Context, s *Session, name string) (string, error) {
	name = s.typedPath(name)
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return "", fault.Exists.Errorf("%s exists; name a new file", name)
	} else if err != nil {
		return "", fault.Storage.Wrap(err)
	}
	for page, cursor := "-", int64(0); page != "" && err == nil; {
		if page, cursor, err = s.Export(cursor); err == nil {
			_, err = f.WriteString(page)
		}
	}
	return "wrote " + name, cmp.Or(err, f.Close())
}
