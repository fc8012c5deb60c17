// Package backend talks to model servers. Four wire protocols sit behind one
// Client, which gives them the same retries, stall timeout and clean-up.
package backend

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
)

// The roles of messages.
const (
	RoleSystem    = "system"
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// A Message is one item of a history.
type Message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	Images     []Image    `json:"images,omitempty"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	Failed     bool       `json:"failed,omitempty"` // a tool's result is an error

	// Extra is what a server wants back unchanged, such as signed reasoning.
	// It goes only to the backend and protocol that Origin names, as does the
	// Extra of each call.
	Extra  json.RawMessage `json:"extra,omitempty"`
	Origin string          `json:"origin,omitempty"`
}

// A ToolCall is a model's request to run a tool. Arguments is always a JSON
// object. Where the model sent something else, Broken holds it, and the call
// must not run.
type ToolCall struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Extra     json.RawMessage `json:"extra,omitempty"`
	Broken    string          `json:"-"`
}

// A Tool describes a tool to a model.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// Params tune generation. A zero or nil field leaves the server's default.
type Params struct {
	MaxTokens        int      `json:"maxTokens,omitempty" yaml:"maxTokens"`
	Temperature      *float64 `json:"temperature,omitempty" yaml:"temperature"`
	FrequencyPenalty *float64 `json:"frequencyPenalty,omitempty" yaml:"frequencyPenalty"`
	PresencePenalty  *float64 `json:"presencePenalty,omitempty" yaml:"presencePenalty"`
	Reasoning        string   `json:"reasoning,omitempty" yaml:"reasoning"` // off, low, medium or high
}

// Check says what is wrong with p, if anything.
func (p Params) Check() error {
	within := func(v *float64, low, high float64) bool { return v == nil || *v >= low && *v <= high }
	switch {
	case p.MaxTokens < 0:
		return errors.New("maxTokens must not be negative")
	case !within(p.Temperature, 0, 2):
		return errors.New("temperature must be from 0 to 2")
	case !within(p.FrequencyPenalty, -2, 2) || !within(p.PresencePenalty, -2, 2):
		return errors.New("frequencyPenalty and presencePenalty must be from -2 to 2")
	case !slices.Contains([]string{"", "off", "low", "medium", "high"}, p.Reasoning):
		return errors.New("reasoning must be off, low, medium or high")
	}
	return nil
}

// A Request asks for a model's next message.
type Request struct {
	Model    string
	System   string
	Messages []Message
	Tools    []Tool
	Params
	Stop    []string
	NoRetry bool // fail at once, for callers that someone is waiting on

	MayBeEmpty bool // an answer with no text is no error
}

// A Reply is a model's whole message.
type Reply struct {
	Message
	Usage     Usage
	Truncated bool // it ran into the limit on output tokens
}

// Usage counts what requests consumed. Input includes the cached tokens.
type Usage struct {
	Input     int     `json:"input,omitempty"`
	Output    int     `json:"output,omitempty"`
	Cached    int     `json:"cached,omitempty"`
	Requests  int     `json:"requests,omitempty"`
	Cost      float64 `json:"cost,omitempty"`      // dollars
	Unpriced  bool    `json:"unpriced,omitempty"`  // Cost leaves out a request with no known price
	Estimated bool    `json:"estimated,omitempty"` // a server did not report its counts
}

// Add adds v to u.
func (u *Usage) Add(v Usage) {
	u.Input += v.Input
	u.Output += v.Output
	u.Cached += v.Cached
	u.Requests += v.Requests
	u.Cost += v.Cost
	u.Unpriced = u.Unpriced || v.Unpriced
	u.Estimated = u.Estimated || v.Estimated
}

// Info is what is known of a model.
type Info struct {
	Window    int  // tokens of context
	MaxOutput int  // zero if unknown
	NoTools   bool // the server says that it cannot call tools

	blind    bool // Ollama: the model has no vision
	adaptive bool // Anthropic: it sets its own thinking budget
}

// A Sink watches a reply arrive. An error from it ends the request.
type Sink interface {
	Text(string) error
	Reasoning(string) error
	// Retry says that what came so far is void, and why.
	Retry(notice string) error
}

// A protocol is one wire format.
type protocol interface {
	// chat makes one request, and feeds the response to r.
	chat(ctx context.Context, req *Request, r *receiver) error
	// models lists the models, with the best default first.
	models(ctx context.Context) ([]string, error)
	info(ctx context.Context, model string) (Info, error)
}

// Tokens estimates how many tokens messages take.
func Tokens(messages ...Message) int {
	size := 0
	for i := range messages {
		size += len(messages[i].Content) + 16
		for _, image := range messages[i].Images {
			size += 4 * image.tokens()
		}
		for _, call := range messages[i].ToolCalls {
			size += len(call.Name) + len(call.Arguments) + 16
		}
	}
	return size / 4
}

// Tokens estimates how many tokens the request takes.
func (r *Request) Tokens() int {
	size := len(r.System)
	for _, t := range r.Tools {
		size += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	return size/4 + Tokens(r.Messages...)
}
