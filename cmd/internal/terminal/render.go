package terminal

import (
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"ollie/dbusapi/client"
	"ollie/runtime/text"
)

const (
	bold  = "\x1b[1m"
	dim   = "\x1b[2m"
	red   = "\x1b[31m"
	cyan  = "\x1b[36m"
	reset = "\x1b[0m"

	resultLines = 6
)

// A renderer writes a chat's entries for a person. Nothing in their text can
// steer the terminal.
type renderer struct {
	out     io.Writer
	color   bool
	index   int64 // of the entry last written
	midLine bool
}

func (r *renderer) write(style, s string) {
	if s = text.Printable(s); s == "" {
		return
	}
	r.midLine = !strings.HasSuffix(s, "\n")
	if r.color && style != "" {
		s = style + s + reset
	}
	fmt.Fprint(r.out, s)
}

func (r *renderer) endLine() {
	if r.midLine {
		r.write("", "\n")
	}
}

func (r *renderer) line(style, s string) {
	r.endLine()
	r.write(style, s+"\n")
}

func (r *renderer) entry(e client.Entry) {
	if e.Index != r.index {
		r.endLine()
	}
	r.index = e.Index
	switch e.Kind {
	case "assistant":
		r.write("", e.Text)
	case "reasoning":
		r.write(dim, e.Text)
	case "user":
		r.line(bold, "> "+e.Text)
	case "call":
		r.line(cyan, "• "+describeCall(e.Text))
	case "result", "failure":
		r.line(dim, "  "+strings.Join(shorten(e.Text), "\n  "))
	case "error":
		r.line(red, "error: "+e.Text)
	default:
		r.line(dim, ":: "+e.Text)
	}
}

// describeCall gives a call's name and its main argument.
func describeCall(call string) string {
	name, args, _ := strings.Cut(strings.TrimSuffix(call, ")"), "(")
	for _, key := range [...]string{"command", "pattern", "path", "name", "query"} {
		if v := gjson.Get(args, key); v.Exists() {
			return name + " " + text.Excerpt(v.String(), 200)
		}
	}
	return name + " " + text.Excerpt(args, 200)
}

func shorten(result string) []string {
	lines := strings.Split(result, "\n")
	if over := len(lines) - resultLines; over > 1 {
		lines = append(append(lines[:resultLines/2:resultLines/2], fmt.Sprintf("… %d more lines", over)), lines[len(lines)-resultLines/2:]...)
	}
	for i, line := range lines {
		lines[i] = text.Head(line, 200)
	}
	return lines
}

// Question words an approval, with its exact command and the keys that answer it.
func Question(a client.Approval) string {
	question := fmt.Sprintf("%s asks to %s:\n    %s\n", a.Session, a.Summary, strings.ReplaceAll(a.Command, "\n", "\n    "))
	if a.Reason != "" {
		question += "Its reason: " + a.Reason + "\n"
	}
	if a.Lasting {
		return text.Printable(question + "Allow? y: once, s: for this session, n: no ")
	}
	return text.Printable(question + "Allow? y: once, n: no ")
}

// AnswerOf reads what was typed in reply to a Question. All but a clear yes is a no.
func AnswerOf(typed string, a client.Approval) string {
	switch typed = strings.ToLower(strings.TrimSpace(typed)); {
	case typed == "y" || typed == "yes":
		return "once"
	case (typed == "s" || typed == "session") && a.Lasting:
		return "session"
	}
	return "deny"
}
