package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"ollie/e2e/rig"
)

// editorClient returns the path of a real client, which is installed on first use.
func editorClient(t *testing.T, name string) string {
	cmd := exec.Command("testdata/editors/clients")
	cmd.Stderr = os.Stderr
	dir, err := cmd.Output()
	rig.Must(t, err)
	return strings.TrimSpace(string(dir)) + "/bin/" + name
}

// A stdioServer is `ollie lsp` or `ollie acp`, as an editor has it.
type stdioServer struct {
	*rig.Process
	r        *rig.Rig
	in       io.Closer
	stream   jsonrpc2.ObjectStream
	messages chan gjson.Result
}

func startStdio(r *rig.Rig, protocol string) *stdioServer {
	cmd := r.Command("ollie", protocol)
	in, err := cmd.StdinPipe()
	rig.Must(r.TB, err)
	out, err := cmd.StdoutPipe()
	rig.Must(r.TB, err)
	pipes := struct {
		io.Reader
		io.WriteCloser
	}{bufio.NewReader(out), in}
	s := &stdioServer{Process: r.Spawn(cmd), r: r, in: in, stream: jsonrpc2.NewPlainObjectStream(pipes), messages: make(chan gjson.Result, 1000)}
	if protocol == "lsp" {
		s.stream = jsonrpc2.NewBufferedStream(pipes, jsonrpc2.VSCodeObjectCodec{})
	}
	go func() {
		for message := json.RawMessage(nil); s.stream.ReadObject(&message) == nil; {
			s.messages <- gjson.Parse(string(message))
		}
	}()
	return s
}

// send sends a request, or with id 0 a notification. $WORK is the project.
func (s *stdioServer) send(id int, method, params string) {
	message := map[string]any{"jsonrpc": "2.0", "id": id, "method": method, "params": json.RawMessage(strings.ReplaceAll(params, "$WORK", s.r.Work))}
	if id == 0 {
		delete(message, "id")
	}
	rig.Must(s.r.TB, s.stream.WriteObject(message))
}

// next returns the next message that holds part, and passes over the others.
func (s *stdioServer) next(part string) gjson.Result {
	s.r.TB.Helper()
	for timeout := time.After(rig.Patience); ; {
		select {
		case message := <-s.messages:
			if strings.Contains(message.Raw, part) {
				return message
			}
		case <-timeout:
			s.r.TB.Fatalf("no message with %s came", part)
		}
	}
}

func TestNeovimShowsAndAcceptsGhostText(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("é b.go", "func f() {\r\n\tg(\"😀\")\r\n}\r\n")
	r.Model.Answer(func(req rig.Request) rig.Reply {
		if !strings.Contains(req.Last().Content, "é b.go:\nfunc f() {\n\tg(\"😀\"); 漢 := <CURSOR>\n}") {
			return rig.Say()
		}
		return rig.Say("h(\"ü\")\n\tuse(漢)\n}\n")
	})
	result := r.Run("", editorClient(t, "nvim"), "--clean", "-l", rig.Source()+"/e2e/testdata/editors/ghost.lua",
		rig.Source()+"/dist/editors/neovim.lua", "é b.go", "jA; 漢 := ")
	rig.Equal(t, result, rig.Result{Out: `h("ü")`})
	rig.Equal(t, r.Read("é b.go"), "func f() {\r\n\tg(\"😀\"); 漢 := h(\"ü\")\r\n\tuse(漢)\r\n}\r\n")
}

func TestLSPGivesPlainCompletion(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("sub/a.go", "")
	s := startStdio(r, "lsp")
	const document = `"textDocument":{"uri":"file://$WORK/sub/a.go"}`
	ask := func(id int, character string) {
		s.send(id, "textDocument/completion", `{`+document+`,"position":{"line":1,"character":`+character+`}}`)
	}
	s.send(1, "initialize", `{"rootUri":"file://$WORK/sub","capabilities":{}}`)
	s.next("completionProvider")
	ask(2, "0")
	s.next("not open")
	s.send(0, "textDocument/didOpen", `{"textDocument":{"uri":"file://$WORK/sub/a.go","text":"x\n😀 := old()"}}`)
	s.send(0, "textDocument/didChange", `{`+document+`,"contentChanges":[{"range":{"start":{"line":1,"character":6},"end":{"line":1,"character":9}},"text":"𝒜é"}]}`)
	ask(3, "9")
	edit := s.next(`"id":3`).Get("result.items.0.textEdit")
	rig.Equal(t, edit.Raw, `{"newText":"𝒜éok","range":{"start":{"line":1,"character":6},"end":{"line":1,"character":9}}}`)
	rig.Has(t, r.Model.Last().Last().Content, "😀 := 𝒜é<CURSOR>()")
	r.Existing("copilot-sub").Await("idle")

	r.Model.Answer(func(rig.Request) rig.Reply { return rig.Respond(503, "overloaded") })
	ask(4, "2")
	rig.Equal(t, s.next("overloaded").Get("method").Str, "window/showMessage")
	s.next(`"id":4`)
	ask(5, "3")
	rig.Equal(t, s.next("").Get("result.items").Raw, "[]") // with no second complaint

	r.Model.Answer(func(rig.Request) rig.Reply { return rig.Hang() })
	ask(6, "4")
	s.send(0, "$/cancelRequest", `{"id":6}`)
	rig.Equal(t, s.next(`"id":6`).Get("error.code").Int(), -32800)
	s.send(7, "textDocument/hover", `{}`)
	rig.Equal(t, s.next(`"id":7`).Get("error.code").Int(), -32601)
	s.send(8, "shutdown", `null`)
	s.next(`"id":8`)
	s.send(0, "exit", `null`)
	s.Wait()
	rig.Equal(t, s.ProcessState.ExitCode(), 0)
}

func TestACPClientRunsTurns(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("a b.txt", "one\n")
	r.Model.Script(
		rig.Use("file_read", "path", "a b.txt"), rig.Use("file_edit", "path", "a b.txt", "old", "one", "new", "two"),
		rig.Use("shell", "command", "echo $((6*7))", "elevate", "network", "reason", "to count"), rig.Use("shell", "command", "exit 3"),
		rig.Reply{Reasoning: "hm", Chunks: []string{"fixed"}}, rig.Hang("waiting for ever"), rig.Respond(400, "no such thing"),
	)
	result := r.Run("", editorClient(t, "acp-python"), rig.Source()+"/e2e/testdata/editors/acp_client.py")
	if result.Code != 0 {
		t.Fatal(result.Out, result.Err)
	}
	live, replayed, _ := strings.Cut(result.Out, "listed")
	turn := []string{
		"tool_call read in_progress file_read a b.txt", "tool_call edit in_progress file_edit a b.txt " + r.Work + "/a b.txt: one -> two",
		"completed", "one -> two", "tool_call execute", "completed", "42", "failed", "agent_thought_chunk hm", "agent_message_chunk fixed",
	}
	rig.Has(t, live, turn...)
	rig.Has(t, live, "version 1", "permission Asks to use the network: echo $((6*7)) allow_once allow_always reject_once",
		"stop end_turn", "stop cancelled", "refused", "no such thing", "small", "stop end_turn", "refused", "invalid image")
	rig.Lacks(t, live, "user_message_chunk", "> error")
	rig.Has(t, replayed, append(append([]string{"[(True, 'fix')]", "user_message_chunk fix"}, turn...), "> error", "loaded")...)
	rig.Has(t, r.Model.Requests()[0].Last().Content, "fix "+r.Work+"/a b.txt", "unsaved text")
	rig.Equal(t, r.Read("a b.txt"), "two\n")
}

func TestACPSharesALiveSession(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	session, signals := r.Session("name", "shared"), r.Listen()
	session.Submit("from the widget", rig.Use("shell", "command", "true", "elevate", "network", "reason", "r"), rig.Hang("thinking on"))
	approval := signals.Approval()
	s := startStdio(r, "acp")
	s.send(1, "initialize", `{"protocolVersion":1}`)
	s.send(2, "session/load", `{"sessionId":"missing","cwd":"$WORK","mcpServers":[]}`)
	rig.Equal(t, s.next("not found").Get("error.code").Int(), -32002)
	s.send(3, "session/load", `{"sessionId":"shared","cwd":"$WORK","mcpServers":[]}`)
	s.next("from the widget")
	s.next("session/request_permission")
	rig.Must(t, r.Bus.Sessions(context.Background(), "Answer", approval.ID, "once").Err)
	s.next("thinking on")

	// A prompt that is cancelled while it waits must not run later.
	s.send(4, "session/prompt", `{"sessionId":"shared","prompt":[{"type":"text","text":"queued"}]}`)
	r.Until("the prompt waits", func() bool { return strings.Contains(session.Command("queue"), "queued") })
	s.send(0, "session/cancel", `{"sessionId":"shared"}`)
	s.next(`"stopReason":"cancelled"`)
	rig.Lacks(t, session.Command("queue"), "queued")

	session.Await("idle")
	session.Do("RenameSession", "renamed")
	session = r.Existing("renamed")
	session.Ask("again", rig.Say("under a new name"))
	rig.Equal(t, s.next("under a new name").Get("params.sessionId").Str, "shared")

	// A turn outlives its editor.
	hold := make(chan struct{})
	r.Model.Script(rig.Reply{Chunks: []string{"still here"}, Hold: hold})
	s.send(5, "session/prompt", `{"sessionId":"shared","prompt":[{"type":"text","text":"go"}]}`)
	s.next("still here")
	s.in.Close()
	s.Wait()
	rig.Equal(t, session.Get("GetState"), "thinking")
	close(hold)
	session.Await("idle")
}
