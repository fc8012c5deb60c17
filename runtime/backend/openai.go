package backend

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"ollie/runtime/config"
)

// openAI is the Chat Completions protocol, which most servers speak.
type openAI struct{ *Client }

func (o openAI) official() bool { return strings.HasPrefix(o.URL, "https://api.openai.com/") }

// stream has go-openai make a request, with fields added to it, and returns the
// response's body. The library's own reader would more than double the cost of
// a chunk, and loses comments, errors and the fields that it does not know.
func (o openAI) stream(fields map[string]any, send func(*openai.Client) (io.Closer, error)) (io.ReadCloser, error) {
	cfg, m := openai.DefaultConfig(""), &mender{client: o.Client, fields: fields}
	cfg.BaseURL, cfg.HTTPClient = o.URL, m
	_, err := send(openai.NewClientWithConfig(cfg))
	return m.body, err
}

// A mender stands between go-openai and the server. It adds the fields that
// the library's types lack or would omit when zero, and keeps the response.
type mender struct {
	client *Client
	fields map[string]any
	body   io.ReadCloser
}

func (m *mender) Do(req *http.Request) (*http.Response, error) {
	var built map[string]json.RawMessage
	if err := json.NewDecoder(req.Body).Decode(&built); err != nil {
		return nil, err
	}
	for name, value := range built {
		if _, ours := m.fields[name]; !ours {
			m.fields[name] = value
		}
	}
	data, err := json.Marshal(m.fields)
	if err != nil {
		return nil, err
	}
	req.ContentLength = int64(len(data))
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	req.Body, _ = req.GetBody()
	m.body, err = m.client.do(req)
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
}

type chatMessage struct {
	Role             string          `json:"role"`
	Content          any             `json:"content"`
	ToolCalls        []chatCall      `json:"tool_calls,omitempty"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	ReasoningContent string          `json:"reasoning_content,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
}

type chatCall struct {
	openai.ToolCall
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// chatExtra is a Message's Extra under this protocol.
type chatExtra struct {
	Content string            `json:"reasoning_content,omitempty"`
	Details []json.RawMessage `json:"reasoning_details,omitempty"`
}

func (o openAI) messages(req *Request) []chatMessage {
	out := make([]chatMessage, 0, len(req.Messages)+1)
	if req.System != "" {
		out = append(out, chatMessage{Role: RoleSystem, Content: req.System})
	}
	// A result can hold only text here, so a round's images follow its last result.
	shown := Message{Content: "The images from those results:"}
	for i, m := range req.Messages {
		if m.Role == RoleTool {
			shown.Images, m.Images = append(shown.Images, m.Images...), nil
		}
		wire := chatMessage{Role: m.Role, Content: content(m, "text", chatImage), ToolCallID: m.ToolCallID}
		ours := m.Origin == o.Name
		if ours && m.Extra != nil {
			wire.ReasoningContent = gjson.GetBytes(m.Extra, "reasoning_content").Str
			wire.ReasoningDetails = json.RawMessage(gjson.GetBytes(m.Extra, "reasoning_details").Raw)
		}
		for _, call := range m.ToolCalls {
			c := chatCall{ToolCall: openai.ToolCall{
				ID: call.ID, Type: openai.ToolTypeFunction,
				Function: openai.FunctionCall{Name: call.Name, Arguments: string(call.Arguments)},
			}}
			if ours {
				c.Extra = call.Extra
			}
			wire.ToolCalls = append(wire.ToolCalls, c)
		}
		out = append(out, wire)
		if shown.Images != nil && (i+1 == len(req.Messages) || req.Messages[i+1].Role != RoleTool) {
			out = append(out, chatMessage{Role: RoleUser, Content: content(shown, "text", chatImage)})
			shown.Images = nil
		}
	}
	return out
}

// functionTools describes tools as Chat Completions and Ollama both take them.
func functionTools(tools []Tool) []openai.Tool {
	var out []openai.Tool
	for _, t := range tools {
		out = append(out, openai.Tool{
			Type:     openai.ToolTypeFunction,
			Function: &openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Schema},
		})
	}
	return out
}

func (o openAI) chat(ctx context.Context, req *Request, r *receiver) error {
	if o.Protocol == config.Responses || o.official() || o.has(req.Model, "v1/responses") {
		return o.respond(ctx, req, r)
	}
	// The model goes in by the back door: go-openai vets requests by the
	// model's name, whatever the server.
	fields := map[string]any{"model": req.Model, "messages": o.messages(req)}
	maps.Copy(fields, o.sampling(req))
	if len(req.Tools) > 0 {
		fields["tools"] = functionTools(req.Tools)
	}
	var request openai.ChatCompletionRequest
	if o.has(req.Model, "max_completion_tokens") {
		request.MaxCompletionTokens = req.MaxTokens
	} else if req.MaxTokens > 0 {
		fields["max_tokens"] = req.MaxTokens
	}
	if !o.has(req.Model, "stream_options") {
		request.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if !o.has(req.Model, "'stop'") {
		request.Stop = req.Stop
	}
	if o.Protocol != config.OpenRouter {
		request.ReasoningEffort = effort(req)
	} else if req.Reasoning != "" {
		fields["reasoning"] = map[string]string{"effort": effort(req)}
	}
	if o.Protocol == config.OpenRouter && strings.HasPrefix(req.Model, "anthropic/") {
		fields["cache_control"] = cacheHere
	}
	stream, err := o.stream(fields, func(c *openai.Client) (io.Closer, error) { return c.CreateChatCompletionStream(ctx, request) })
	if err != nil {
		return err
	}
	defer stream.Close()

	chunks := chunkReader{receiver: r}
	if err := r.each(Events(stream), chunks.read); err != nil {
		return err
	}
	if len(r.calls) > 0 {
		r.origin = o.Name
		if chunks.wantsThoughts {
			chunks.extra.Content = r.thoughts.String()
		}
		r.extra, err = json.Marshal(chunks.extra)
	}
	return err
}

func effort(req *Request) string {
	if req.Reasoning == "off" {
		return "none"
	}
	return req.Reasoning
}

// A chunkReader reads Chat Completions chunks, in one pass over each.
type chunkReader struct {
	*receiver
	extra         chatExtra
	wantsThoughts bool
}

func (c *chunkReader) read(chunk gjson.Result) {
	known := false
	for key, value := range chunk.ForEach {
		switch key.Str {
		case "choices":
			known = true
			for _, choice := range value.ForEach {
				c.choice(choice)
				break
			}
		case "usage":
			known = true
			if value.IsObject() {
				c.usage = Usage{
					Input:  int(value.Get("prompt_tokens").Int()),
					Output: int(value.Get("completion_tokens").Int()),
					Cached: int(cmp.Or(value.Get("prompt_tokens_details.cached_tokens").Int(), value.Get("prompt_cache_hit_tokens").Int())),
					Cost:   value.Get("cost").Num,
				}
				c.priced = value.Get("cost").Type == gjson.Number
			}
		}
	}
	if !known && c.size == 0 && (chunk.Get("message").Exists() || chunk.Get("detail").Exists()) {
		c.err = notAnAnswer(chunk.Raw)
	}
}

func (c *chunkReader) choice(choice gjson.Result) {
	for key, value := range choice.ForEach {
		switch key.Str {
		case "delta", "message": // a server may ignore "stream"
			c.delta(value)
		case "finish_reason":
			c.stop = cmp.Or(value.Str, c.stop)
		}
	}
	if c.stop == "error" {
		c.stop, c.err = "", &Error{Type: TypeServer, Message: cause(choice.Raw)}
	}
}

func (c *chunkReader) delta(delta gjson.Result) {
	var content, thought string
	var last gjson.Result
	fields := 0 // that carry anything
	for key, value := range delta.ForEach {
		if len(value.Raw) > len(`""`) && value.Type != gjson.Null && key.Str != "role" {
			last, fields = value, fields+1
		}
		switch key.Str {
		case "content", "refusal":
			content += value.Str
			if value.IsArray() { // Mistral's reasoning models send typed parts
				for _, part := range value.ForEach {
					content += part.Get("text").Str
					thought += part.Get("thinking.0.text").Str
				}
			}
		case "reasoning_content", "reasoning":
			thought = cmp.Or(value.Str, thought)
			c.wantsThoughts = c.wantsThoughts || key.Str == "reasoning_content" && value.Str != ""
		case "reasoning_details":
			for _, detail := range value.Array() {
				c.extra.Details = append(c.extra.Details, json.RawMessage(detail.Raw))
			}
		case "tool_calls":
			for _, call := range value.Array() {
				c.functionCall(call)
			}
		}
	}
	c.emit(thought, "")
	if c.content(content); fields == 1 && last.Str != "" && last.Str == content+thought {
		c.expectMore(last, thought != "")
	}
}

// functionCall reads a piece of a call as Chat Completions and Ollama send it.
func (r *receiver) functionCall(call gjson.Result) {
	index := int64(-1)
	if v := call.Get("index"); v.Type == gjson.Number {
		index = v.Int()
	}
	c := r.call(index, call.Get("id").Str, call.Get("function.name").Str, call.Get("function.arguments").String())
	if extra := call.Get("extra_content"); extra.IsObject() {
		c.extra = extra.Raw
	}
}

var flagship = regexp.MustCompile(`^(gpt-\d+(\.\d+)?|openrouter/auto)$`)

func (o openAI) models(ctx context.Context) ([]string, error) {
	list, err := o.Fetch(ctx, "models", nil)
	models := list.Get("data").Array()
	rank := func(m gjson.Result) int64 {
		if flagship.MatchString(m.Get("id").Str) {
			return m.Get("created").Int() + 1
		}
		return 0
	}
	slices.SortStableFunc(models, func(a, b gjson.Result) int { return cmp.Compare(rank(b), rank(a)) })
	return field(models, "id"), err
}

func field(items []gjson.Result, name string) []string {
	var values []string
	for _, item := range items {
		values = append(values, item.Get(name).Str)
	}
	return values
}

func (o openAI) info(ctx context.Context, model string) (Info, error) {
	if o.official() {
		return Info{}, nil // its list gives no sizes
	}
	list, err := o.Fetch(ctx, "models", nil)
	models := list.Get("data").Array()
	for _, m := range models {
		if m.Get("id").Str != model && len(models) > 1 {
			continue
		}
		if m.Get("owned_by").Str == "llamacpp" { // the list has the size that it was trained on, not the size that it runs with
			props, err := o.Fetch(ctx, "../props", nil)
			return Info{Window: int(props.Get("default_generation_settings.n_ctx").Int())}, err
		}
		for _, name := range [...]string{"context_length", "max_model_len", "context_window", "max_context_length"} {
			if size := int(m.Get(name).Int()); size > 0 {
				return Info{Window: size}, nil
			}
		}
	}
	return Info{}, err
}
