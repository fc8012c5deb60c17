package backend

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// ollama is Ollama's native protocol, the only one in which the context size
// can be set and silent truncation turned off.
type ollama struct{ *Client }

// ollamaWindow caps the context that ollie asks for, since Ollama reserves
// memory for all of it. A model's `context` in config.yaml overrides it.
const ollamaWindow = 32_768

type ollamaMessage struct {
	Role       string       `json:"role"`
	Content    string       `json:"content"`
	Images     [][]byte     `json:"images,omitempty"`
	Thinking   string       `json:"thinking,omitempty"`
	ToolCalls  []ollamaCall `json:"tool_calls,omitempty"`
	ToolName   string       `json:"tool_name,omitempty"`
	ToolCallID string       `json:"tool_call_id,omitempty"`
}

type ollamaCall struct {
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

func (o ollama) messages(req *Request) []ollamaMessage {
	out := make([]ollamaMessage, 0, len(req.Messages)+1)
	if req.System != "" {
		out = append(out, ollamaMessage{Role: RoleSystem, Content: req.System})
	}
	names := map[string]string{}
	for _, m := range req.Messages {
		wire := ollamaMessage{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID, ToolName: names[m.ToolCallID]}
		for _, image := range m.Images {
			wire.Images = append(wire.Images, image.Data)
		}
		if m.Origin == o.Name {
			wire.Thinking = gjson.ParseBytes(m.Extra).Str
		}
		for _, call := range m.ToolCalls {
			c := ollamaCall{ID: call.ID}
			c.Function.Name, c.Function.Arguments = call.Name, call.Arguments
			wire.ToolCalls = append(wire.ToolCalls, c)
			names[call.ID] = call.Name
		}
		out = append(out, wire)
	}
	return out
}

func (o ollama) chat(ctx context.Context, req *Request, r *receiver) error {
	info := o.Info(ctx, req.Model)
	if info.blind && req.hasImages() {
		return errBlind()
	}
	options := o.sampling(req)
	options["num_ctx"] = info.Window
	if req.MaxTokens > 0 {
		options["num_predict"] = req.MaxTokens
	}
	if req.Stop != nil {
		options["stop"] = req.Stop
	}
	body := map[string]any{
		"model": req.Model, "messages": o.messages(req), "options": options,
		"stream": true, "truncate": false, "shift": false,
	}
	if len(req.Tools) > 0 {
		body["tools"] = functionTools(req.Tools)
	}
	if req.Reasoning != "" {
		body["think"] = req.Reasoning != "off"
	}
	stream, err := o.Send(ctx, "api/chat", body)
	if err != nil {
		return err
	}
	defer stream.Close()
	err = r.each(Events(stream), func(event gjson.Result) {
		message := event.Get("message")
		r.emit(message.Get("thinking").Str, "")
		r.content(message.Get("content").Str)
		for _, call := range message.Get("tool_calls").Array() {
			r.functionCall(call)
		}
		if event.Get("done").Bool() {
			r.stop = cmp.Or(event.Get("done_reason").Str, "stop")
			r.usage = Usage{Input: int(event.Get("prompt_eval_count").Int()), Output: int(event.Get("eval_count").Int())}
		}
	})
	if err == nil && len(r.calls) > 0 && r.thoughts.Len() > 0 {
		r.origin = o.Name
		r.extra, err = json.Marshal(r.thoughts.String())
	}
	return err
}

func (o ollama) models(ctx context.Context) ([]string, error) {
	list, err := o.Fetch(ctx, "api/tags", nil)
	names := field(list.Get("models").Array(), "name")
	if i := slices.IndexFunc(names, func(name string) bool { return !strings.Contains(name, "embed") }); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	return names, err
}

func (o ollama) info(ctx context.Context, model string) (Info, error) {
	shown, err := o.Fetch(ctx, "api/show", map[string]string{"model": model})
	info := Info{Window: ollamaWindow}
	for key, value := range shown.Get("model_info").ForEach {
		if strings.HasSuffix(key.Str, ".context_length") && strings.Count(key.Str, ".") == 1 {
			info.Window = min(int(value.Int()), ollamaWindow)
		}
	}
	if can := shown.Get("capabilities"); can.Exists() {
		info.blind = !can.Get(`#(=="vision")`).Exists()
		info.NoTools = !can.Get(`#(=="tools")`).Exists()
	}
	return info, err
}
