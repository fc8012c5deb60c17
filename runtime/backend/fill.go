package backend

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"ollie/runtime/config"
)

// A Gap is a place in a file for a model to fill, in each form that a server
// may want it.
type Gap struct {
	Prefix, Suffix string
	Snippets       []Snippet
	Preamble       string   // the snippets as comments, for servers that have no field for them
	MaxTokens      int      // of a native answer
	Stop           []string // of a native answer
	Chat           Request  // for a model with no fill-in-the-middle; it also names the model
}

// A Snippet is a piece of another file.
type Snippet struct {
	Name string `json:"filename"`
	Text string `json:"text"`
}

// A fillRoute is one server's endpoint for fill-in-the-middle. Its value is the
// path from the backend's URL.
type fillRoute string

const (
	fillOllama   fillRoute = "api/generate"
	fillLlama    fillRoute = "../infill"
	fillMistral  fillRoute = "fim/completions"
	fillDeepSeek fillRoute = "../beta/completions"
	fillChat     fillRoute = ""
)

// A filler is the key in Client.quirks of the fillRoute that works for a model.
type filler string

func (c *Client) fillRoutes(model string) []fillRoute {
	known, ok := c.quirks.Load(filler(model))
	switch {
	case ok:
		return []fillRoute{known.(fillRoute)}
	case c.Protocol == config.Ollama:
		return []fillRoute{fillOllama, fillChat}
	case c.Protocol == config.OpenAI && !(openAI{Client: c}).official():
		return []fillRoute{fillLlama, fillMistral, fillDeepSeek, fillChat}
	}
	return []fillRoute{fillChat}
}

// Fill asks for the text of a gap: by fill-in-the-middle where the model has
// it, and otherwise by chat. It remembers which worked, and never retries.
// watch is given the text so far, and ends the request by returning false. With
// an error, the Reply holds what had come.
func (c *Client) Fill(ctx context.Context, gap *Gap, watch func(text string, native bool) bool) (reply Reply, native bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	req := gap.Chat
	req.NoRetry, req.MayBeEmpty = true, true
	for _, route := range c.fillRoutes(req.Model) {
		native = route != fillChat
		sink := &fillSink{watch: watch, native: native, cancel: cancel}
		if native {
			reply, err = c.fillNatively(ctx, route, gap, &req, sink)
		} else {
			reply, err = c.Chat(ctx, req, sink)
		}
		if errors.Is(context.Cause(ctx), errEnough) {
			err = nil
		}
		if err == nil || reply.Content != "" {
			c.quirks.Store(filler(req.Model), route)
			break
		}
		// Some gateways forbid the paths that they do not know.
		if e, ok := errors.AsType[*Error](err); !ok || e.Type != TypeRequest && e.Status != http.StatusForbidden && e.Type != TypeResponse {
			break // this says nothing of the route
		}
		c.quirks.Delete(filler(req.Model)) // another server may have taken the address
	}
	return reply, native, err
}

var errEnough = errors.New("the rest of the answer is not needed")

type fillSink struct {
	text   strings.Builder
	watch  func(string, bool) bool
	native bool
	cancel context.CancelCauseFunc
}

func (s *fillSink) Text(piece string) error {
	if s.text.WriteString(piece); s.watch(s.text.String(), s.native) {
		return nil
	}
	s.cancel(errEnough) // or closing the response would wait for its end
	return errEnough
}

func (*fillSink) Reasoning(string) error { return nil }
func (*fillSink) Retry(string) error     { return nil }

func (c *Client) fillBody(ctx context.Context, route fillRoute, gap *Gap) map[string]any {
	// To Ollama, no suffix means a chat.
	body := map[string]any{"model": gap.Chat.Model, "stream": true, "prompt": gap.Preamble + gap.Prefix, "suffix": cmp.Or(gap.Suffix, "\n")}
	options, length := body, "max_tokens"
	switch route {
	case fillOllama:
		// Another num_ctx than the chat's would load the model again.
		options, length = map[string]any{"num_ctx": c.Info(ctx, gap.Chat.Model).Window}, "num_predict"
		body["options"] = options
	case fillLlama:
		delete(body, "suffix")
		body["prompt"], body["input_prefix"], body["input_suffix"] = "", gap.Prefix, gap.Suffix
		body["input_extra"], body["cache_prompt"], length = append([]Snippet{}, gap.Snippets...), true, "n_predict"
	case fillDeepSeek:
		body["stream_options"] = map[string]bool{"include_usage": true}
	}
	if options[length], options["temperature"] = gap.MaxTokens, 0; gap.Stop != nil {
		options["stop"] = gap.Stop
	}
	return body
}

func (c *Client) fillNatively(ctx context.Context, route fillRoute, gap *Gap, req *Request, sink Sink) (Reply, error) {
	stream, err := c.Send(ctx, string(route), c.fillBody(ctx, route, gap))
	if err != nil {
		return Reply{}, c.Explain(err)
	}
	defer stream.Close()
	r := &receiver{sink: sink}
	err = r.each(Events(stream), func(event gjson.Result) {
		count := func(path string) int { return int(event.Get(path).Int()) }
		switch route {
		case fillOllama:
			if r.content(event.Get("response").Str); event.Get("done").Bool() {
				r.stop, r.usage = cmp.Or(event.Get("done_reason").Str, "stop"), Usage{Input: count("prompt_eval_count"), Output: count("eval_count")}
			}
		case fillLlama:
			if r.content(event.Get("content").Str); event.Get("stop").Bool() {
				r.stop, r.usage = "stop", Usage{Input: count("tokens_evaluated"), Output: count("tokens_predicted")}
				if event.Get("stop_type").Str == "limit" {
					r.stop = stopLength
				}
			}
		default:
			choice := event.Get("choices.0")
			r.content(cmp.Or(choice.Get("text").Str, choice.Get("delta.content").Str, choice.Get("message.content").Str))
			if r.stop = cmp.Or(choice.Get("finish_reason").Str, r.stop); event.Get("usage").IsObject() {
				r.usage = Usage{Input: count("usage.prompt_tokens"), Output: count("usage.completion_tokens"), Cached: count("usage.prompt_cache_hit_tokens")}
			}
		}
	})
	if err == nil && r.stop == "" && r.size == 0 {
		err = &Error{Type: TypeResponse, Message: "the server's response is not a completion"}
	}
	reply, err := r.finish(req, err)
	if reply.Usage.Requests > 0 {
		c.price(req.Model, r, &reply.Usage)
	}
	return reply, c.Explain(err)
}
