package backend

import (
	"cmp"
	"context"
	"encoding/json"
	"io"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// A responseItem is a message, a call or a result in the Responses API.
type responseItem struct {
	Type      string `json:"type"`
	Role      string `json:"role,omitempty"`
	Content   any    `json:"content,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    any    `json:"output,omitempty"`
}

func responseInput(req *Request, origin string) []any {
	var items []any
	for _, m := range req.Messages {
		if m.Origin == origin {
			for _, reasoning := range gjson.ParseBytes(m.Extra).Array() {
				items = append(items, json.RawMessage(reasoning.Raw))
			}
		}
		switch {
		case m.Role == RoleTool:
			items = append(items, responseItem{Type: "function_call_output", CallID: m.ToolCallID, Output: content(m, "input_text", responseImage)})
		case m.Content == "":
		case m.Role == RoleAssistant:
			items = append(items, responseItem{Type: "message", Role: m.Role, Content: []block{{Type: "output_text", Text: m.Content}}})
		default:
			items = append(items, responseItem{Type: "message", Role: m.Role, Content: content(m, "input_text", responseImage)})
		}
		for _, call := range m.ToolCalls {
			items = append(items, responseItem{Type: "function_call", CallID: call.ID, Name: call.Name, Arguments: string(call.Arguments)})
		}
	}
	return items
}

// respond is chat over the Responses API. Nothing is stored on the server, so
// reasoning comes back encrypted, to be sent again.
func (o openAI) respond(ctx context.Context, req *Request, r *receiver) error {
	origin := o.Name + "/responses/" + req.Model
	fields := map[string]any{"input": responseInput(req, origin)}
	if t, ok := o.sampling(req)["temperature"]; ok {
		fields["temperature"] = t
	}
	var tools []map[string]any
	for _, t := range req.Tools {
		tools = append(tools, map[string]any{"type": "function", "name": t.Name, "description": t.Description, "parameters": t.Schema, "strict": false})
	}
	if tools != nil {
		fields["tools"] = tools
	}
	if !o.has(req.Model, "ncrypted") {
		fields["include"] = []string{"reasoning.encrypted_content"}
	}
	if req.Reasoning != "" {
		fields["reasoning"] = map[string]string{"effort": effort(req), "summary": "auto"}
	}
	stream, err := o.stream(fields, func(c *openai.Client) (io.Closer, error) {
		return c.CreateResponseStream(ctx, openai.CreateResponseRequest{
			Model: req.Model, Instructions: req.System, MaxOutputTokens: req.MaxTokens, Store: new(false),
		})
	})
	if err != nil {
		return err
	}
	defer stream.Close()

	var reasoning []json.RawMessage
	err = r.each(Events(stream), func(event gjson.Result) {
		switch event.Get("type").Str {
		case "response.output_text.delta", "response.refusal.delta":
			r.content(event.Get("delta").Str)
		case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
			r.emit(event.Get("delta").Str, "")
		case "response.output_item.done":
			switch item := event.Get("item"); {
			case item.Get("type").Str == "function_call":
				r.call(int64(len(r.calls)), item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str)
			case item.Get("encrypted_content").Str != "":
				reasoning = append(reasoning, json.RawMessage(item.Raw))
			}
		case "response.failed":
			r.err = serverError(0, event.Get("response").Raw)
		case "response.completed", "response.incomplete":
			if r.stop = cmp.Or(event.Get("response.incomplete_details.reason").Str, "stop"); r.stop == "max_output_tokens" {
				r.stop = stopLength
			}
			usage := event.Get("response.usage")
			r.usage = Usage{
				Input:  int(usage.Get("input_tokens").Int()),
				Output: int(usage.Get("output_tokens").Int()),
				Cached: int(usage.Get("input_tokens_details.cached_tokens").Int()),
			}
		}
	})
	if err == nil && reasoning != nil && len(r.calls) > 0 {
		r.origin = origin
		r.extra, err = json.Marshal(reasoning)
	}
	return err
}
