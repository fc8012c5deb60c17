package terminal

import (
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// errInterrupted ends the reading of a prompt so that news can be shown. What
// was typed is still there at the next try.
var errInterrupted = errors.New("interrupted by news")

// An editor reads prompts, with line editing.
type editor struct {
	*term.Terminal
	lines   strings.Builder // of the prompt, before the one being edited
	resumed bool
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// newEditor returns an editor that completes commands on Tab.
func newEditor(keys readerFunc, history term.History, commands []string) *editor {
	e := &editor{Terminal: term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys, os.Stdout}, "")}
	e.History = history
	e.AutoCompleteCallback = func(line string, _ int, key rune) (string, int, bool) {
		var found []string
		for _, command := range commands {
			if key == '\t' && strings.HasPrefix(command, line) {
				found = append(found, command+" ")
			}
		}
		if len(found) != 1 {
			return "", 0, false
		}
		return found[0], len(found[0]), true
	}
	return e
}

// readPrompt reads one prompt. A line that ends in a backslash goes on to the next.
func (e *editor) readPrompt() (string, error) {
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		_ = e.SetSize(width, height)
	}
	for {
		if e.SetPrompt("> "); e.lines.Len() > 0 {
			e.SetPrompt("  ")
		}
		if e.resumed {
			_, _ = e.Write(nil) // draws the line again
		}
		line, err := e.ReadLine()
		if e.resumed = errors.Is(err, errInterrupted); e.resumed {
			_, _ = os.Stdout.WriteString("\r\x1b[K")
		}
		if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
			return "", err
		}
		line, continued := strings.CutSuffix(line, `\`)
		if e.lines.WriteString(line); !continued {
			prompt := e.lines.String()
			e.lines.Reset()
			return prompt, nil
		}
		e.lines.WriteByte('\n')
	}
}

// A pasteJoiner makes every line end inside a paste a backslash and Enter,
// so that the paste is one prompt.
type pasteJoiner struct{ inside bool }

func (p *pasteJoiner) join(keys string) string {
	var out strings.Builder
	for keys != "" {
		marker := map[bool]string{false: "\x1b[200~", true: "\x1b[201~"}[p.inside]
		part, rest, found := strings.Cut(keys, marker)
		if p.inside {
			part = strings.NewReplacer("\r\n", "\\\r", "\r", "\\\r", "\n", "\\\r").Replace(part)
		}
		if out.WriteString(part); found {
			out.WriteString(marker)
			p.inside = !p.inside
		}
		keys = rest
	}
	return out.String()
}
