//go:build bench

package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	. "ollie/e2e/rig"
)

func TestCommandLine(t *testing.T) {
	r := New(t)
	r.Model.Forget()
	r.Write("script.sh", "true")
	s := r.Session()
	run := func(stdin string, args ...string) func() {
		return func() { Equal(t, r.Run(stdin, "ollie", args...).Code, 0) }
	}
	m := medians(31, timed(run("", "--version")), timed(run("", "ask", "hi")), timed(run("", "ask", "-s", s.ID, "hi")),
		timed(run("x := ", "complete", "-f", "a.go")), timed(run("", "run-code", "script.sh")))
	for i, name := range []string{"ollie ask", "ollie ask -s", "ollie complete", "ollie run-code"} {
		report(t, name, m[i+1], "ollie --version", m[0], 0)
	}
}

func TestLanguageServer(t *testing.T) {
	r := New(t)
	r.Model.Forget()
	cmd := r.Command("ollie", "lsp")
	in, err := cmd.StdinPipe()
	Must(t, err)
	pipe, err := cmd.StdoutPipe()
	Must(t, err)
	r.Spawn(cmd)
	out, id := bufio.NewReader(pipe), 0
	send := func(message object) {
		message["jsonrpc"] = "2.0"
		data, _ := json.Marshal(message)
		fmt.Fprintf(in, "Content-Length: %d\r\n\r\n%s", len(data), data)
	}
	call := func(method string, params object) gjson.Result {
		id++
		send(object{"id": id, "method": method, "params": params})
		var size int
		_, err := fmt.Fscanf(out, "Content-Length: %d\r\n\r\n", &size)
		Must(t, err)
		body := make([]byte, size)
		_, err = io.ReadFull(out, body)
		Must(t, err)
		return gjson.GetBytes(body, "result")
	}
	call("initialize", object{"rootUri": "file://" + r.Work, "capabilities": object{"textDocument": object{"inlineCompletion": object{}}}})
	// typing opens a file, and returns a keystroke at its end, with its suggestion.
	typing := func(lines int) func() {
		document, typed := object{"uri": fmt.Sprintf("file://%s/%d.go", r.Work, lines)}, 0
		send(object{"method": "textDocument/didOpen", "params": object{"textDocument": object{
			"uri": document["uri"], "version": 0, "text": strings.Repeat("\ttotal += compute(value, \"a line of source\")\n", lines),
		}}})
		return func() {
			at := object{"line": lines, "character": typed}
			send(object{"method": "textDocument/didChange", "params": object{"textDocument": document, "contentChanges": []object{{"range": object{"start": at, "end": at}, "text": "x"}}}})
			typed++
			Has(t, call("textDocument/inlineCompletion", object{"textDocument": document, "position": object{"line": lines, "character": typed}}).Raw, "ok")
		}
	}
	m := medians(51, timed(typing(110_000)), timed(typing(220)))
	report(t, "a keystroke through ollie lsp, in 5 MB", m[0], "in 10 KB", m[1], 0)
}
