package tool

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"ollie/runtime/text"
)

type editArgs struct {
	Path string `json:"path"`
	Old  string `json:"old" doc:"Exact text that occurs once"`
	New  string `json:"new"`
	All  bool   `json:"all,omitempty" doc:"Replace every occurrence"`
}

func (a editArgs) path() string { return a.Path }

func fileEdit() Tool {
	return onFiles("file_edit", "Replace a piece of text in a file.", func(_ context.Context, v *visit, a editArgs) (string, error) {
		data, err := v.current()
		if err != nil {
			return "", err
		}
		edited, lines, err := edit(string(data), a)
		if err != nil {
			return "", fmt.Errorf("%s: %w", v.name(v.Path), err)
		}
		if err := v.replace([]byte(edited)); err != nil {
			return "", err
		}
		if len(lines) > 1 {
			return fmt.Sprintf("edited %s in %d places", v.name(v.Path), len(lines)), nil
		}
		return fmt.Sprintf("edited %s at line %d", v.name(v.Path), lines[0]), nil
	})
}

// edit replaces a.Old in content, and returns the lines where it stood. A line
// end matches in either form, the new text takes the form in use at that
// place, and no byte outside a match changes.
func edit(content string, a editArgs) (edited string, lines []int, err error) {
	unix := func(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }
	plain, old, replacement := unix(content), unix(a.Old), unix(a.New)
	first := strings.Index(plain, old)
	switch {
	case old == "":
		return "", nil, errors.New("old is empty; to create a file use file_write")
	case old == replacement:
		return "", nil, errors.New("old and new are the same")
	case first < 0 && strings.Contains(text.Line(plain), text.Line(old)):
		return "", nil, errors.New("old was not found, though it is there with other white space; read the file and copy it exactly")
	case first < 0:
		return "", nil, errors.New("old was not found; read the file and copy the text exactly, without line numbers")
	case !a.All && first != strings.LastIndex(plain, old):
		return "", nil, fmt.Errorf("old occurs %d times; add lines around it to make it unique, or set all", max(strings.Count(plain, old), 2))
	}
	// take moves past n bytes of plain, and returns them as they are in content.
	take := func(n int) string {
		end := 0
		for range n {
			if strings.HasPrefix(content[end:], "\r\n") {
				end++
			}
			end++
		}
		taken := content[:end]
		content, plain = content[end:], plain[n:]
		return taken
	}
	var out strings.Builder
	crlf := false
	for line, at := 1, first; at >= 0; at = strings.Index(plain, old) {
		before := take(at)
		out.WriteString(before)
		line += strings.Count(before, "\n")
		lines = append(lines, line)
		if end := strings.IndexByte(content, '\n'); end >= 0 {
			crlf = strings.HasSuffix(content[:end], "\r")
		} else if strings.Contains(before, "\n") {
			crlf = strings.Contains(before, "\r\n")
		}
		line += strings.Count(take(len(old)), "\n")
		if crlf {
			out.WriteString(strings.ReplaceAll(replacement, "\n", "\r\n"))
		} else {
			out.WriteString(replacement)
		}
	}
	return out.String() + content, lines, nil
}
