package rig

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// A Model is a scripted model server. It speaks all four protocols, and fails
// the test if it is ever sent a history that a real server would refuse.
type Model struct {
	*httptest.Server
	Mux    *http.ServeMux // for endpoints that a test adds
	Blind  bool           // Ollama reports no vision
	Window int            // the context size that it reports; set it before the first turn

	tb       testing.TB
	mu       sync.Mutex
	script   []Reply
	answer   func(Request) Reply
	requests []Request
	forget   bool
}

// A Request is one chat request, in the same form whatever its protocol.
type Request struct {
	Context  context.Context
	Protocol string // chat, responses, anthropic or ollama
	Header   http.Header
	Body     gjson.Result
	System   string
	Messages []Message
	Tools    []string
}

// A Message is one item of a Request's history.
type Message struct {
	Role, Content string
	Calls         []string // ids
	Answers       string   // the id of the call that a result is for
}

// Last returns the newest message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// A Reply is what the model does with a request.
type Reply struct {
	Reasoning string
	Chunks    []string
	Calls     []Call
	Hold      <-chan struct{} // after the chunks, wait for this or for the client to leave
	Cut       bool            // then end the stream with no finish reason
	Raw       http.HandlerFunc
}

// A Call is a tool call in a Reply.
type Call struct{ Name, Arguments string }

// Say is a reply of text, in the chunks given.
func Say(chunks ...string) Reply { return Reply{Chunks: chunks} }

// Use is a reply that calls a tool. args are names and values in turn.
func Use(tool string, args ...any) Reply {
	fields := object{}
	for pair := range slices.Chunk(args, 2) {
		fields[pair[0].(string)] = pair[1]
	}
	return Reply{Calls: []Call{{tool, fields.String()}}}
}

// Hang is a reply that sends some chunks, and then nothing for ever.
func Hang(chunks ...string) Reply { return Reply{Chunks: chunks, Hold: make(chan struct{})} }

// Respond is a reply with exactly this status and body.
func Respond(status int, body string) Reply {
	return Reply{Raw: func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}}
}

// Events is a reply of server-sent events with exactly this data.
func Events(data ...string) Reply {
	return Respond(http.StatusOK, "data: "+strings.Join(data, "\n\ndata: ")+"\n\n")
}

// NewModel starts a Model, which answers "ok" until it is told otherwise.
func NewModel(tb testing.TB) *Model {
	m := &Model{tb: tb, Mux: http.NewServeMux(), Window: 100_000, answer: func(Request) Reply { return Say("ok") }}
	for path, protocol := range map[string]string{
		"/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "anthropic", "/api/chat": "ollama",
	} {
		m.Mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) { m.chat(protocol, w, r) })
	}
	describe := func(pattern string, body func() object) {
		m.Mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body()) })
	}
	describe("GET /v1/models", func() object {
		return object{"data": []object{{"id": "small", "context_length": m.Window}, {"id": "large", "context_length": m.Window}}}
	})
	describe("GET /v1/models/{model}", func() object { return object{"max_input_tokens": m.Window, "max_tokens": 4096} })
	describe("GET /api/tags", func() object { return object{"models": []object{{"name": "small"}, {"name": "large"}}} })
	describe("POST /api/show", func() object {
		can := []string{"completion", "tools"}
		if !m.Blind {
			can = append(can, "vision")
		}
		return object{"capabilities": can, "model_info": object{"llama.context_length": m.Window}}
	})
	m.Server = httptest.NewServer(m.Mux)
	tb.Cleanup(func() {
		m.CloseClientConnections()
		m.Close()
	})
	return m
}

// Script queues replies, which are used before the standing answer.
func (m *Model) Script(replies ...Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = append(m.script, replies...)
}

// Answer sets the standing answer. It is called concurrently.
func (m *Model) Answer(answer func(Request) Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answer = answer
}

// Forget stops keeping requests, for runs that make very many.
func (m *Model) Forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forget = true
}

// Requests returns the chat requests so far.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Last returns the newest chat request.
func (m *Model) Last() Request {
	all := m.Requests()
	if len(all) == 0 {
		m.tb.Fatal("the model got no request")
	}
	return all[len(all)-1]
}

func (m *Model) chat(protocol string, w http.ResponseWriter, r *http.Request) {
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return // the daemon was killed in mid-request
	}
	req := parseRequest(protocol, gjson.ParseBytes(data))
	req.Context, req.Header = r.Context(), r.Header
	if problem := cmp.Or(invalid(req), map[bool]string{false: "it is not JSON"}[gjson.ValidBytes(data)]); problem != "" {
		m.tb.Errorf("the model was sent a bad history: %s\n%.2000s", problem, data)
	}
	m.mu.Lock()
	if !m.forget {
		m.requests = append(m.requests, req)
	}
	answer := m.answer
	if len(m.script) > 0 {
		next := m.script[0]
		m.script, answer = m.script[1:], func(Request) Reply { return next }
	}
	m.mu.Unlock()
	if reply := answer(req); reply.Raw != nil {
		reply.Raw(w, r)
	} else {
		stream(w, req, reply, len(data)/4)
	}
}

// invalid says what is wrong with a history, if anything.
func invalid(req Request) string {
	var open []string
	for _, m := range req.Messages {
		switch {
		case m.Role == "tool" && (len(open) == 0 || open[0] != m.Answers):
			return "a result has no call"
		case m.Role == "tool" && m.Content == "":
			return "a result is empty"
		case m.Role == "tool":
			open = open[1:]
		case len(open) > 0 && (req.Protocol != "responses" || m.Calls == nil):
			return "a call has no result"
		}
		open = append(open, m.Calls...)
	}
	if len(open) > 0 || len(req.Messages) == 0 || req.Last().Role == "assistant" {
		return "it does not end in a prompt or a result"
	}
	return ""
}
