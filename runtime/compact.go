package runtime

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ollie/runtime/backend"
	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/profile"
	"ollie/runtime/text"
)

// A trigger is why a history is compacted.
type trigger struct {
	name     string // as hooks see it: manual, auto or overflow
	overflow error  // the server's refusal
	size     int    // the tokens in the request that was too large
}

func automatic(overflow error, size int) trigger {
	if overflow != nil {
		return trigger{"overflow", overflow, size}
	}
	return trigger{name: "auto"}
}

// nearLimit reports whether to compact before sending req, which takes size
// tokens. It is of no use where the history is the smaller part of the problem.
func nearLimit(req *backend.Request, size int, info backend.Info) bool {
	room := info.Window - max(info.Window/5, min(req.MaxTokens, info.Window/2))
	return size > room && len(req.Messages) > 1 && backend.Tokens(req.Messages...) > info.Window/4
}

// Compact starts replacing the history with a summary. The session is Thinking
// until that is done. It reports false if there is no history.
func (s *Session) Compact() (started bool, err error) {
	err = s.use(func() error {
		if err := s.idle("compact"); err != nil || len(s.ledger.History) == 0 {
			return err
		}
		started = true
		s.start(&turn{}, func(t *turn) (err error) {
			if t.rig, err = t.equip(t.ctx); err != nil {
				return err
			}
			return t.compact(trigger{name: "manual"})
		})
		return nil
	})
	return started, err
}

// Clear empties the history. The chat, the plan and the usage stay.
func (s *Session) Clear() error {
	return s.use(func() error {
		if err := s.idle("clear it"); err != nil {
			return err
		}
		return s.resetHistory(nil, "cleared the context")
	})
}

func (s *Session) resetHistory(history []backend.Message, notice string) error {
	ledger := *s.ledger
	if ledger.History = history; history == nil {
		ledger.Stamps = nil
	}
	if err := s.record(Record{Op: OpReset, Ledger: &ledger}); err != nil {
		return err
	}
	return s.say(Notice, notice)
}

// compact summarizes the older part of the history, between whole tool rounds.
func (t *turn) compact(why trigger) error {
	client, model, err := t.model(t.ctx)
	if err != nil {
		return err
	}
	window := client.Info(t.ctx, model).Window
	if why.overflow != nil {
		window = min(window, why.size) // the server knows better than its model list
	}
	t.mu.Lock()
	history := t.ledger.History
	t.mu.Unlock()
	cut := len(history)
	if t.prompt != nil {
		cut = cutPoint(history, window/4)
	}
	if cut == 0 || len(history) == 1 && why.overflow != nil {
		return errTooLong(why.overflow)
	}

	before := t.hook(t.ctx, t.rig.cfg, "preCompact", t.rig.Hooks.PreCompact, hookKeys{"trigger": why.name})
	if before.objected {
		return cmp.Or(t.Notice("the preCompact hook cancelled compaction: "+before.why()), why.overflow)
	}
	if t.rig.CompactionModel != "" {
		model = t.rig.CompactionModel
		window = client.Info(t.ctx, model).Window
	}
	summary, err := t.summarize(config.Pair{Backend: client.Name, Model: model}, history[:cut], window)
	if err != nil {
		return fmt.Errorf("cannot compact, so the history is as it was: %w", err)
	}
	after := t.hook(t.ctx, t.rig.cfg, "postCompact", t.rig.Hooks.PostCompact, hookKeys{"trigger": why.name})
	return t.use(func() error {
		parts := []string{"The conversation so far was replaced by this summary.", summary, before.output, after.output}
		if t.ledger.Plan != "" {
			parts = append(parts, "The plan:\n"+t.ledger.Plan)
		}
		if t.prompt != nil && !slices.ContainsFunc(history[cut:], isUser) {
			parts = append(parts, "Go on with the user's request, which was:\n"+userMessage(t.rig.Rules, text.Clip(t.prompt.Text, window)).Content)
		}
		compacted := append([]backend.Message{userMessage("", profile.Join(parts...))}, history[cut:]...)
		return t.resetHistory(compacted, fmt.Sprintf("compacted the context from about %d tokens to %d", backend.Tokens(history...), backend.Tokens(compacted...)))
	})
}

func errTooLong(overflow error) error {
	if overflow == nil {
		return nil
	}
	return fault.Backend.Errorf("the prompt alone does not fit the model's context; /clear, then shorten it or choose another model: %w", overflow)
}

func isUser(m backend.Message) bool { return m.Role == backend.RoleUser }

// cutPoint returns where the part of a history that stays begins: a prompt that
// has no answer yet, or else as many of the newest rounds as fit in budget.
func cutPoint(history []backend.Message, budget int) int {
	cut := len(history)
	if isUser(history[cut-1]) {
		return cut - 1
	}
	for i := cut - 1; i > 1; i-- {
		if budget -= backend.Tokens(history[i]); budget < 0 {
			break
		}
		if history[i].Role != backend.RoleTool {
			if cut = i; isUser(history[i]) {
				break
			}
		}
	}
	return cut
}

const (
	summaryPrompt = "You summarize a conversation between a user and an agent, so that the agent can go on from the summary alone. " +
		"Keep the user's goals and constraints, decisions and their reasons, what was done and found, with exact paths, names and commands, " +
		"and what remains. Leave out what no longer matters. Write only the summary."
	summaryParts = 8    // requests that one summary may take
	minPart      = 1000 // bytes
)

// summarize reads messages in parts that fit the window, and carries the summary
// from each to the next. If a part overflows all the same, it halves them.
func (t *turn) summarize(pair config.Pair, messages []backend.Message, window int) (summary string, err error) {
	size := max(window*3/2, minPart) // half the window, at three bytes a token
	for rest := transcript(messages, size*summaryParts); rest != ""; {
		if err := t.withinBudget(); err != nil {
			return "", err
		}
		part := text.Head(rest, size)
		prompt := "The conversation:\n" + part
		if summary != "" {
			prompt = "The summary so far:\n" + text.Clip(summary, size/2) + "\n\nThe conversation goes on:\n" + part
		}
		reply, err := t.m.generate(t.ctx, pair, backend.Request{
			System: summaryPrompt, Messages: []backend.Message{userMessage("", prompt+"\n\nNow write the summary.")},
			Params: backend.Params{MaxTokens: min(max(window/4, 256), 8192)},
		})
		switch err = cmp.Or(t.Charge(reply.Usage), err); {
		case backend.TypeOf(err) == backend.TypeOverflow && size > minPart/4:
			size = len(part) / 2
			rest = text.Clip(rest, size*summaryParts)
		case err != nil:
			return "", err
		case strings.TrimSpace(reply.Content) == "":
			return "", fault.Backend.Errorf("the model wrote an empty summary")
		default:
			summary, rest = reply.Content, rest[len(part):]
		}
	}
	return summary, nil
}

// transcript writes messages as text of about most bytes. The longest messages
// are shortened first.
func transcript(messages []backend.Message, most int) string {
	for each := most; ; each /= 2 {
		var out strings.Builder
		for _, m := range messages {
			fmt.Fprintf(&out, "%s: %s\n", m.Role, text.Clip(m.Content, each))
			for _, call := range m.ToolCalls {
				fmt.Fprintf(&out, "-> %s(%s)\n", call.Name, text.Clip(string(call.Arguments), each))
			}
		}
		if out.Len() <= most || each < 400 {
			return text.Clip(out.String(), most)
		}
	}
}
