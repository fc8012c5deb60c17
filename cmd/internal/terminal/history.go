package terminal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const historySize = 1000

// A history is the lines that were typed, in this chat and earlier ones. It is
// a convenience, so a file that cannot be used is passed over.
type history struct {
	file  string
	lines []string
}

func loadHistory(file string) *history {
	data, _ := os.ReadFile(file)
	h := &history{file, strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })}
	if len(h.lines) > 2*historySize {
		h.lines = h.lines[len(h.lines)-historySize:]
		_ = os.WriteFile(file, []byte(strings.Join(h.lines, "\n")+"\n"), 0o600)
	}
	return h
}

func (h *history) Len() int        { return len(h.lines) }
func (h *history) At(i int) string { return h.lines[len(h.lines)-1-i] }

// Add leaves out a repeat and, as shells do, a line that starts with a space.
func (h *history) Add(line string) {
	if len(line) < 2 || line[0] == ' ' || h.Len() > 0 && h.At(0) == line {
		return
	}
	h.lines = append(h.lines, line)
	_ = os.MkdirAll(filepath.Dir(h.file), 0o700)
	if f, err := os.OpenFile(h.file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		fmt.Fprintln(f, line)
		f.Close()
	}
}
