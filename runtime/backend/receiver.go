package backend

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// A receiver assembles one response, whatever its protocol.
type receiver struct {
	sink Sink
	err  error // the first reason to stop reading

	event string // the one being handled
	frame frame

	think    thinkFilter
	answer   strings.Builder
	thoughts strings.Builder
	calls    []*partialCall
	size     int

	extra  json.RawMessage
	origin string

	stop        string // why the model stopped; empty until it has
	usage       Usage
	cacheWrites int
	priced      bool
}

type partialCall struct {
	index     int64 // the server's number for it, or -1
	id, name  string
	arguments []byte
	extra     string
}

// stopLength is the value of receiver.stop at the limit on output tokens.
const stopLength = "length"

func errTooLong() error {
	return &Error{Type: TypeResponse, Message: fmt.Sprintf("the answer passed the limit of %d MiB", limit.Reply>>20)}
}

// each gives handle every event, until the stream ends or something fails.
func (r *receiver) each(events iter.Seq2[gjson.Result, error], handle func(gjson.Result)) error {
	for event, err := range events {
		if err != nil {
			return err
		}
		if !r.repeat(event.Raw) {
			r.event = event.Raw
			handle(event)
		}
		if r.err != nil {
			break
		}
	}
	return r.err
}

// content takes text that may have reasoning marked up in it.
func (r *receiver) content(s string) { r.emit(r.think.split(s)) }

func (r *receiver) emit(thought, answer string) {
	r.grow(len(thought) + len(answer))
	if thought != "" && r.err == nil {
		r.thoughts.WriteString(thought)
		if r.sink != nil {
			r.err = r.sink.Reasoning(thought)
		}
	}
	if answer != "" && r.err == nil {
		r.answer.WriteString(answer)
		if r.sink != nil {
			r.err = r.sink.Text(answer)
		}
	}
}

func (r *receiver) grow(n int) {
	if r.size += n; r.size > limit.Reply {
		r.err = errTooLong()
	}
}

// call adds a piece of a tool call. Servers number and label the pieces in
// every way, so a piece starts a new call if it has a new index or id, or if
// it names a tool when the call that it would continue is already whole.
func (r *receiver) call(index int64, id, name, arguments string) *partialCall {
	r.grow(len(arguments) + len(name) + 1)
	var c *partialCall
	for _, earlier := range r.calls {
		if (index < 0 || earlier.index == index) && (id == "" || earlier.id == "" || earlier.id == id || name == "") {
			c = earlier
		}
	}
	if c == nil || name != "" && c.name != "" && (name != c.name || arguments != "" && json.Valid(c.arguments)) {
		c = &partialCall{index: index}
		r.calls = append(r.calls, c)
	}
	c.id, c.name = cmp.Or(c.id, id), cmp.Or(c.name, name)
	c.arguments = append(c.arguments, arguments...)
	return c
}

// finish turns what arrived into a Reply. err is the protocol's own result.
func (r *receiver) finish(req *Request, err error) (Reply, error) {
	r.emit(r.think.flush())
	reply := Reply{Message: Message{Role: RoleAssistant, Content: text.Clean(r.answer.String())}, Usage: r.usage}
	if r.stop != "" && TypeOf(err) == TypeNetwork {
		err = nil // the answer is whole; only the line dropped after it
	}
	switch err = cmp.Or(err, r.err); {
	case err != nil:
	case r.stop == "":
		err = &Error{Type: TypeNetwork, Message: "the stream ended before the answer did"}
	case reply.Content == "" && len(r.calls) == 0 && !afterTool(req) && !req.MayBeEmpty && r.stop != stopLength:
		err = &Error{Type: TypeResponse, Message: fmt.Sprintf("the model gave an empty answer (it stopped with %q)", r.stop)}
	default:
		reply.ToolCalls = r.toolCalls(req.Messages)
		reply.Extra, reply.Origin = r.extra, r.origin
		// Some servers report an ordinary stop at the limit.
		reply.Truncated = r.stop == stopLength || req.MaxTokens > 0 && r.usage.Output == req.MaxTokens
	}
	if r.usage.Input+r.usage.Output > 0 {
		reply.Usage.Requests = 1
	}
	if r.size > 0 || err == nil {
		reply.Usage.Requests = 1
		if r.usage.Output == 0 {
			reply.Usage.Input, reply.Usage.Output, reply.Usage.Estimated = cmp.Or(r.usage.Input, req.Tokens()), (r.size+3)/4, true
		}
	}
	return reply, err
}

// afterTool reports whether the model is answering a tool, to which it may
// rightly have nothing to add.
func afterTool(req *Request) bool {
	return len(req.Messages) > 0 && req.Messages[len(req.Messages)-1].Role == RoleTool
}

var (
	portableID   = regexp.MustCompile(`^[\w-]{1,64}$`)
	unportableIn = regexp.MustCompile(`[^\w-]`)
)

// toolCalls gives each call a name and an id that every backend accepts and
// that no other call in the history has, and arguments that are an object.
func (r *receiver) toolCalls(history []Message) []ToolCall {
	if len(r.calls) == 0 {
		return nil
	}
	taken := map[string]bool{}
	for i := range history {
		if id := history[i].ToolCallID; id != "" {
			taken[id] = true
		}
	}
	var calls []ToolCall
	for i, p := range r.calls {
		call := ToolCall{ID: p.id, Name: cmp.Or(unportableIn.ReplaceAllString(text.Head(p.name, 64), "_"), "unnamed")}
		if taken[call.ID] || !portableID.MatchString(call.ID) {
			call.ID = rand.Text()[:9] // Mistral takes nine letters or digits
		}
		taken[call.ID] = true
		if json.Valid([]byte(p.extra)) {
			call.Extra = json.RawMessage(p.extra)
		}
		raw := strings.TrimSpace(text.Clean(string(p.arguments)))
		if v := gjson.Parse(raw); v.Type == gjson.String && gjson.Valid(raw) { // encoded twice
			raw = v.Str
		}
		var compact bytes.Buffer
		call.Arguments = json.RawMessage("{}")
		switch {
		case raw == "" && r.stop == stopLength && i == len(r.calls)-1:
			call.Broken = "(nothing)"
		case raw == "" || raw == "null":
		case raw[0] == '{' && json.Compact(&compact, []byte(raw)) == nil:
			call.Arguments = compact.Bytes()
		default:
			call.Broken = raw
		}
		calls = append(calls, call)
	}
	return calls
}
