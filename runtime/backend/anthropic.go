package backend

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// anthropic is the Messages protocol.
type anthropic struct{ *Client }

type cacheControl struct {
	Type string `json:"type"`
}

var cacheHere = cacheControl{"ephemeral"}

// A block is a typed part of a message.
type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   any             `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"`
	Signature string          `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
	Source    any             `json:"source,omitempty"`
	Cache     cacheControl    `json:"cache_control,omitzero"`
}

type blockMessage struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

// blockMessages lays a history out in alternating roles. Its last two user
// messages are marked for the prompt cache: one is where the last request
// ended, and the other is where the next will look.
func blockMessages(req *Request, origin string) ([]blockMessage, error) {
	var out []blockMessage
	for _, m := range req.Messages {
		var blocks []block
		if m.Origin == origin && m.Extra != nil {
			if err := json.Unmarshal(m.Extra, &blocks); err != nil {
				return nil, err
			}
		}
		if m.Role == RoleTool {
			m.Role = RoleUser
			result := content(m, "text", func(i Image) any { return blockImage(i) })
			blocks = append(blocks, block{Type: "tool_result", ToolUseID: m.ToolCallID, Content: result, IsError: m.Failed})
		} else if strings.TrimSpace(m.Content) != "" {
			for _, image := range m.Images {
				blocks = append(blocks, blockImage(image))
			}
			blocks = append(blocks, block{Type: "text", Text: m.Content})
		}
		for _, call := range m.ToolCalls {
			blocks = append(blocks, block{Type: "tool_use", ID: call.ID, Name: call.Name, Input: call.Arguments})
		}
		if last := len(out) - 1; last >= 0 && out[last].Role == m.Role {
			out[last].Content = append(out[last].Content, blocks...)
		} else if blocks != nil {
			out = append(out, blockMessage{m.Role, blocks})
		}
	}
	for i := len(out) - 1; i >= max(len(out)-3, 0); i -= 2 {
		out[i].Content[len(out[i].Content)-1].Cache = cacheHere
	}
	return out, nil
}

func (a anthropic) request(ctx context.Context, req *Request, origin string) (map[string]any, error) {
	messages, err := blockMessages(req, origin)
	info := a.Info(ctx, req.Model)
	maxTokens := cmp.Or(req.MaxTokens, min(cmp.Or(info.MaxOutput, 8192), 32_000))
	body := map[string]any{"model": req.Model, "stream": true, "messages": messages}
	if req.System != "" {
		body["system"] = []block{{Type: "text", Text: req.System, Cache: cacheHere}}
	}
	var tools []map[string]any
	for _, t := range req.Tools {
		tools = append(tools, map[string]any{"name": t.Name, "description": t.Description, "input_schema": t.Schema})
	}
	if tools != nil {
		body["tools"] = tools
	}
	if stop := slices.DeleteFunc(slices.Clone(req.Stop), func(s string) bool { return strings.TrimSpace(s) == "" }); len(stop) > 0 {
		body["stop_sequences"] = stop
	}
	switch budget := map[string]int{"low": 2048, "medium": 8192, "high": 24_576}[req.Reasoning]; {
	case budget == 0: // only a model that is not thinking takes a temperature
		if t, ok := a.sampling(req)["temperature"]; ok {
			body["temperature"] = t
		}
	case info.adaptive:
		body["thinking"] = map[string]any{"type": "adaptive"}
		body["output_config"] = map[string]any{"effort": req.Reasoning}
	default:
		body["thinking"] = map[string]any{"type": "enabled", "budget_tokens": budget}
		maxTokens = max(maxTokens, budget+4096)
	}
	body["max_tokens"] = maxTokens
	return body, err
}

func (a anthropic) chat(ctx context.Context, req *Request, r *receiver) error {
	origin := a.Name + "/messages/" + req.Model
	body, err := a.request(ctx, req, origin)
	if err != nil {
		return err
	}
	stream, err := a.Send(ctx, "v1/messages", body)
	if err != nil {
		return err
	}
	defer stream.Close()
	events := blockReader{receiver: r}
	if err := r.each(Events(stream), events.read); err != nil {
		return err
	}
	signed := slices.DeleteFunc(events.thinking, func(b block) bool { return b.Signature+b.Data == "" })
	if len(signed) > 0 && len(r.calls) > 0 {
		r.origin = origin
		r.extra, err = json.Marshal(signed)
	}
	return err
}

// A blockReader reads the events of a Messages stream.
type blockReader struct {
	*receiver
	thinking []block
	from     int // where the open thinking block starts in the receiver's thoughts
	fresh    int // input tokens that missed the cache
}

func (b *blockReader) read(event gjson.Result) {
	switch event.Get("type").Str {
	case "content_block_delta":
		b.delta(event.Get("index").Int(), event.Get("delta"))
	case "content_block_start":
		switch start := event.Get("content_block"); start.Get("type").Str {
		case "text":
			b.content(start.Get("text").Str)
		case "tool_use":
			b.call(event.Get("index").Int(), start.Get("id").Str, start.Get("name").Str, "")
		case "thinking":
			b.thinking, b.from = append(b.thinking, block{Type: "thinking"}), b.thoughts.Len()
		case "redacted_thinking":
			b.thinking = append(b.thinking, block{Type: "redacted_thinking", Data: start.Get("data").Str})
		}
	case "message_start":
		b.count(event.Get("message.usage"))
		b.usage.Output = 0 // a placeholder, until message_delta
	case "message_delta":
		b.count(event.Get("usage"))
		if b.stop = event.Get("delta.stop_reason").Str; b.stop == "max_tokens" || b.stop == "model_context_window_exceeded" {
			b.stop = stopLength
		}
	}
}

func (b *blockReader) delta(index int64, delta gjson.Result) {
	switch delta.Get("type").Str {
	case "text_delta":
		b.content(delta.Get("text").Str)
		b.expectMore(delta.Get("text"), false)
	case "input_json_delta":
		b.call(index, "", "", delta.Get("partial_json").Str)
	case "thinking_delta":
		b.emit(delta.Get("thinking").Str, "")
		b.expectMore(delta.Get("thinking"), true)
	case "signature_delta":
		if len(b.thinking) > 0 {
			open := &b.thinking[len(b.thinking)-1]
			open.Thinking = new(b.thoughts.String()[b.from:])
			open.Signature += delta.Get("signature").Str
		}
	}
}

// count reads running totals, of which an event may give only some.
func (b *blockReader) count(usage gjson.Result) {
	for name, total := range map[string]*int{
		"input_tokens": &b.fresh, "output_tokens": &b.usage.Output,
		"cache_read_input_tokens": &b.usage.Cached, "cache_creation_input_tokens": &b.cacheWrites,
	} {
		*total = cmp.Or(int(usage.Get(name).Int()), *total)
	}
	b.usage.Input = b.fresh + b.usage.Cached + b.cacheWrites
}

func (a anthropic) models(ctx context.Context) ([]string, error) {
	list, err := a.Fetch(ctx, "v1/models?limit=1000", nil)
	names := field(list.Get("data").Array(), "id") // newest first
	if i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, "sonnet") }); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	return names, err
}

func (a anthropic) info(ctx context.Context, model string) (Info, error) {
	m, err := a.Fetch(ctx, "v1/models/"+url.PathEscape(model), nil)
	return Info{
		Window:    int(m.Get("max_input_tokens").Int()),
		MaxOutput: int(m.Get("max_tokens").Int()),
		adaptive:  m.Get("capabilities.thinking.types.adaptive.supported").Bool(),
	}, err
}
