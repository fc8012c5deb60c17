package runtime

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ollie/runtime/backend"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// What a session says of itself, in the words that every front end uses.

// Usage returns what the session has used, and what its latest turn did.
func (s *Session) Usage() (total, last backend.Usage, err error) {
	both, err := read(s, func() [2]backend.Usage { return [...]backend.Usage{s.ledger.Total, s.ledger.Last} })
	return both[0], both[1], err
}

// UsageText is such as "10000 in, 500 out, 10 requests".
func (s *Session) UsageText() (string, error) {
	u, _, err := s.Usage()
	line := fmt.Sprintf("%d in, %d out, %d requests", u.Input, u.Output, u.Requests)
	if u.Cached > 0 {
		line += fmt.Sprintf(", %d cached", u.Cached)
	}
	if u.Estimated {
		line += " [estimated]"
	}
	return line, err
}

// Dollars is such as "$0.0030", or "unknown".
func Dollars(u backend.Usage) string {
	if u.Unpriced {
		return "unknown"
	}
	return fmt.Sprintf("$%.4f", u.Cost)
}

// CostText is the lines costLast= and costSession=.
func (s *Session) CostText() (string, error) {
	total, last, err := s.Usage()
	return FormatSettings([]Setting{{"costLast", Dollars(last)}, {"costSession", Dollars(total)}}), err
}

// Env returns the variables that the session adds for its commands and hooks.
func (s *Session) Env() map[string]string {
	meta := s.Meta()
	env := map[string]string{
		"OLLIE_SESSION_ID": s.ID(), "OLLIE_AGENT": meta.Agent, "OLLIE_BACKEND": meta.Backend, "OLLIE_MODEL": meta.Model, "OLLIE_CWD": meta.Cwd,
	}
	for name, value := range meta.Vars {
		env["OLLIE_VAR_"+name] = value
	}
	return env
}

// EnvText is Env as lines, with the session's id first.
func (s *Session) EnvText() string {
	env := s.Env()
	settings := []Setting{{"OLLIE_SESSION_ID", env["OLLIE_SESSION_ID"]}}
	delete(env, "OLLIE_SESSION_ID")
	for _, name := range slices.Sorted(maps.Keys(env)) {
		settings = append(settings, Setting{name, env[name]})
	}
	return FormatSettings(settings)
}

// Plan returns the plan that the user and the agent share.
func (s *Session) Plan() (string, error) { return read(s, func() string { return s.ledger.Plan }) }

// SetPlan replaces the plan.
func (s *Session) SetPlan(plan string) error {
	if len(plan) > limit.Plan {
		return fault.Limit.Errorf("the plan has %d bytes, over the limit of %d MiB", len(plan), limit.Plan>>20)
	}
	return s.use(func() error {
		if err := s.record(Record{Op: OpPlan, Text: text.Clean(plan)}); err != nil {
			return err
		}
		s.emit(Event{Kind: Changed, Text: "plan"})
		return nil
	})
}

// PreviousPrompt returns the last prompt that was submitted.
func (s *Session) PreviousPrompt() (string, error) {
	return read(s, func() string { return s.ledger.Previous })
}

// A preview is the request that the model would be sent now.
type preview struct {
	backend.Request
	history      []backend.Message
	size, window int
}

// preview does not hold mu. It works with the backend down.
func (s *Session) preview(ctx context.Context) (preview, error) {
	r, err := s.equip(ctx)
	if err != nil {
		return preview{}, err
	}
	info := backend.Info{Window: backend.AssumedWindow}
	client, model, err := s.model(ctx)
	if err == nil {
		info = client.Info(ctx, model)
	}
	return read(s, func() preview {
		req := s.request(r, model, info)
		return preview{req, slices.Clip(s.ledger.History), s.ledger.size(&req), info.Window}
	})
}

// SystemPrompt returns the system prompt as the model gets it.
func (s *Session) SystemPrompt(ctx context.Context) (string, error) {
	p, err := s.preview(ctx)
	return p.System, err
}

// ContextSize returns the tokens that the next request takes, and the model's window.
func (s *Session) ContextSize(ctx context.Context) (size, window int, err error) {
	p, err := s.preview(ctx)
	return p.size, p.window, err
}

// ContextSizeText is such as "1296 / 2000 (64%)".
func (s *Session) ContextSizeText(ctx context.Context) (string, error) {
	size, window, err := s.ContextSize(ctx)
	return fmt.Sprintf("%d / %d (%d%%)", size, window, 100*size/max(window, 1)), err
}

// ContextText is the system message and the history, as JSON lines.
func (s *Session) ContextText(ctx context.Context) (string, error) {
	p, err := s.preview(ctx)
	if err != nil {
		return "", err
	}
	var lines strings.Builder
	out := json.NewEncoder(&lines)
	out.SetEscapeHTML(false)
	for _, m := range append([]backend.Message{{Role: backend.RoleSystem, Content: p.System}}, p.history...) {
		public := backend.Message{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			public.ToolCalls = append(public.ToolCalls, backend.ToolCall{ID: call.ID, Name: call.Name, Arguments: call.Arguments})
		}
		if err := out.Encode(public); err != nil {
			return "", err
		}
	}
	return lines.String(), nil
}

// Models lists the models of the session's backend.
func (s *Session) Models(ctx context.Context) ([]string, error) {
	return s.m.Models(ctx, s.Meta().Backend)
}
