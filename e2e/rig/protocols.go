package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

type object map[string]any

func (o object) String() string {
	data, _ := json.Marshal(map[string]any(o))
	return string(data)
}

// plain returns content that is a string, or the text of its parts.
func plain(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	all := ""
	for _, part := range content.Array() {
		all += part.Get("text").Str
	}
	return all
}

func parseRequest(protocol string, body gjson.Result) Request {
	req := Request{Protocol: protocol, Body: body, System: plain(body.Get("system")) + body.Get("instructions").Str}
	for _, tool := range body.Get("tools").Array() {
		req.Tools = append(req.Tools, cmp.Or(tool.Get("function.name").Str, tool.Get("name").Str))
	}
	for _, item := range append(body.Get("messages").Array(), body.Get("input").Array()...) {
		content := item.Get("content")
		m := Message{Role: item.Get("role").Str, Content: plain(content), Answers: item.Get("tool_call_id").Str}
		for _, call := range item.Get("tool_calls").Array() {
			m.Calls = append(m.Calls, call.Get("id").Str)
		}
		switch item.Get("type").Str {
		case "function_call":
			m = Message{Role: "assistant", Calls: []string{item.Get("call_id").Str}}
		case "function_call_output":
			m = Message{Role: "tool", Content: plain(item.Get("output")), Answers: item.Get("call_id").Str}
		}
		for _, block := range content.Array() {
			switch block.Get("type").Str {
			case "tool_use":
				m.Calls = append(m.Calls, block.Get("id").Str)
			case "tool_result":
				req.Messages = append(req.Messages, Message{Role: "tool", Content: plain(block.Get("content")), Answers: block.Get("tool_use_id").Str})
				if m.Content == "" {
					m.Role = ""
				}
			}
		}
		if m.Role == "system" {
			req.System = m.Content
		} else if m.Role != "" {
			req.Messages = append(req.Messages, m)
		}
	}
	return req
}

// A dialect writes the events of one protocol.
type dialect struct {
	start     func() []object
	reasoning func(s string) []object
	text      func(s string) []object
	frame     func(whole string) (before, after []object) // around the text; may be nil
	call      func(i int, id string, c Call) []object
	finish    func(in, out int, calls bool) []object
}

func one(o object) []object { return []object{o} }

func chatDialect() dialect {
	chunk := func(delta object, finish any) object {
		return object{
			"id": "chatcmpl-0123456789", "object": "chat.completion.chunk", "created": 1767225600, "model": "small",
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}},
		}
	}
	return dialect{
		start:     func() []object { return one(chunk(object{"role": "assistant", "content": ""}, nil)) },
		reasoning: func(s string) []object { return one(chunk(object{"reasoning_content": s}, nil)) },
		text:      func(s string) []object { return one(chunk(object{"content": s}, nil)) },
		call: func(i int, id string, c Call) []object {
			return []object{
				chunk(object{"tool_calls": []object{{"index": i, "id": id, "type": "function", "function": object{"name": c.Name, "arguments": ""}}}}, nil),
				chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": c.Arguments}}}}, nil),
			}
		},
		finish: func(in, out int, calls bool) []object {
			return []object{
				chunk(object{}, map[bool]string{false: "stop", true: "tool_calls"}[calls]),
				{"choices": []object{}, "usage": object{"prompt_tokens": in, "completion_tokens": out, "total_tokens": in + out}},
			}
		},
	}
}

func responsesDialect() dialect {
	done := func(i int, item object) object {
		return object{"type": "response.output_item.done", "output_index": i, "item": item}
	}
	return dialect{
		start: func() []object {
			return one(object{"type": "response.created", "response": object{"id": "resp_1", "error": nil}})
		},
		reasoning: func(s string) []object {
			return []object{
				{"type": "response.reasoning_summary_text.delta", "delta": s},
				done(0, object{"type": "reasoning", "id": "rs_1", "summary": []object{}, "encrypted_content": "sealed:" + s}),
			}
		},
		text: func(s string) []object {
			return one(object{"type": "response.output_text.delta", "item_id": "msg_1", "delta": s})
		},
		frame: func(whole string) (before, after []object) {
			message := func(content ...object) object {
				return object{"type": "message", "id": "msg_1", "role": "assistant", "content": append([]object{}, content...)}
			}
			return one(object{"type": "response.output_item.added", "item": message()}), one(done(1, message(object{"type": "output_text", "text": whole})))
		},
		call: func(i int, id string, c Call) []object {
			return one(done(i+1, object{"type": "function_call", "call_id": id, "name": c.Name, "arguments": c.Arguments}))
		},
		finish: func(in, out int, _ bool) []object {
			return one(object{"type": "response.completed", "response": object{"id": "resp_1", "usage": object{"input_tokens": in, "output_tokens": out, "total_tokens": in + out}}})
		},
	}
}

func anthropicDialect() dialect {
	start := func(i int, block object) object {
		return object{"type": "content_block_start", "index": i, "content_block": block}
	}
	delta := func(i int, d object) object { return object{"type": "content_block_delta", "index": i, "delta": d} }
	return dialect{
		start: func() []object {
			return one(object{"type": "message_start", "message": object{"usage": object{"input_tokens": 1, "output_tokens": 1}}})
		},
		reasoning: func(s string) []object {
			return []object{
				start(0, object{"type": "thinking", "thinking": ""}),
				delta(0, object{"type": "thinking_delta", "thinking": s}),
				delta(0, object{"type": "signature_delta", "signature": "sealed:" + s}),
			}
		},
		text: func(s string) []object { return one(delta(1, object{"type": "text_delta", "text": s})) },
		call: func(i int, id string, c Call) []object {
			return []object{
				start(i+2, object{"type": "tool_use", "id": id, "name": c.Name, "input": object{}}),
				delta(i+2, object{"type": "input_json_delta", "partial_json": c.Arguments}),
			}
		},
		finish: func(in, out int, calls bool) []object {
			stop := map[bool]string{false: "end_turn", true: "tool_use"}[calls]
			return []object{
				{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"input_tokens": in, "output_tokens": out}},
				{"type": "message_stop"},
			}
		},
	}
}

func ollamaDialect() dialect {
	message := func(field string, value any) []object {
		return one(object{"message": object{"role": "assistant", "content": "", field: value}, "done": false})
	}
	return dialect{
		start:     func() []object { return nil },
		reasoning: func(s string) []object { return message("thinking", s) },
		text:      func(s string) []object { return message("content", s) },
		call: func(_ int, _ string, c Call) []object {
			return message("tool_calls", []object{{"function": object{"name": c.Name, "arguments": json.RawMessage(c.Arguments)}}})
		},
		finish: func(in, out int, _ bool) []object {
			return one(object{"done": true, "done_reason": "stop", "prompt_eval_count": in, "eval_count": out})
		},
	}
}

// stream sends a reply, each event in a packet of its own as real servers do.
func stream(w http.ResponseWriter, req Request, reply Reply, tokens int) {
	d := map[string]func() dialect{
		"chat": chatDialect, "responses": responsesDialect, "anthropic": anthropicDialect, "ollama": ollamaDialect,
	}[req.Protocol]()
	frame := func(events []object) (frames string) {
		for _, event := range events {
			switch req.Protocol {
			case "ollama":
				frames += event.String() + "\n"
			case "chat":
				frames += "data: " + event.String() + "\n\n"
			default:
				frames += fmt.Sprintf("event: %s\ndata: %s\n\n", event["type"], event)
			}
		}
		return frames
	}
	send := func(frames string) {
		fmt.Fprint(w, frames)
		w.(http.Flusher).Flush()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send(frame(d.start()))
	if reply.Reasoning != "" {
		send(frame(d.reasoning(reply.Reasoning)))
	}
	var before, after []object
	if d.frame != nil && reply.Chunks != nil {
		before, after = d.frame(strings.Join(reply.Chunks, ""))
	}
	fmt.Fprint(w, frame(before))
	framed := map[string]string{}
	for _, chunk := range reply.Chunks {
		if framed[chunk] == "" {
			framed[chunk] = frame(d.text(chunk))
		}
		send(framed[chunk])
	}
	if reply.Hold != nil {
		select {
		case <-reply.Hold:
		case <-req.Context.Done():
			return
		}
	}
	if reply.Cut {
		return
	}
	fmt.Fprint(w, frame(after))
	for i, call := range reply.Calls {
		send(frame(d.call(i, "call_"+strconv.Itoa(len(req.Messages))+"_"+strconv.Itoa(i), call)))
	}
	fmt.Fprint(w, frame(d.finish(tokens, len(reply.Chunks)+1, reply.Calls != nil)))
	if req.Protocol == "chat" {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}
