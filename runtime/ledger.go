package runtime

import (
	"slices"

	"ollie/runtime/backend"
	"ollie/runtime/profile"
)

// A Ledger is what a session's records add up to. It changes only by apply, so
// a session that was restored is the same as one that never stopped.
type Ledger struct {
	History  []backend.Message `json:"history,omitempty"`
	Queue    []Prompt          `json:"queue,omitempty"`
	Steering []string          `json:"steering,omitempty"` // for the model's next step
	Plan     string            `json:"plan,omitempty"`
	Stamps   map[string]string `json:"stamps,omitempty"` // by path
	Total    backend.Usage     `json:"total"`
	Last     backend.Usage     `json:"last"` // of the latest turn

	Seq      int64  `json:"seq"`              // of the newest prompt
	Previous string `json:"previous"`         // the newest prompt
	Started  int64  `json:"started"`          // the entry that holds the latest turn's prompt
	Active   bool   `json:"active,omitempty"` // a turn has started and not ended
	Recorded int64  `json:"recorded"`         // the entries that the history accounts for

	Goal    string `json:"goal,omitempty"`
	Holding int64  `json:"holding,omitempty"` // while a workflow runs: the first Seq since it started

	// The server counted measured tokens for the first measuredAt messages.
	measured, measuredAt int
}

func (l *Ledger) apply(r Record) {
	if r.Usage != nil {
		l.Total.Add(*r.Usage)
		l.Last.Add(*r.Usage)
	}
	if r.Prompt != nil && r.Prompt.Seq > l.Seq {
		l.Seq, l.Previous = r.Prompt.Seq, r.Prompt.Text
	}
	switch r.Op {
	case OpTurn:
		l.unqueue(r.Prompt.Seq)
		l.Active, l.Started, l.Recorded, l.Last = true, r.Entries, r.Entries, backend.Usage{}
		l.History = append(l.History, userMessage(r.Text, r.Prompt.Text))
		l.History[len(l.History)-1].Images = r.Prompt.Images
		l.boundImages()
	case OpRetract:
		l.History = slices.Clip(l.History[:max(len(l.History)-1, 0)])
	case OpMessage:
		l.History, l.Recorded = append(l.History, *r.Message), r.Entries
		l.boundImages()
		if u := r.Usage; u != nil && u.Requests == 1 && !u.Estimated {
			l.measured, l.measuredAt = u.Input+backend.Tokens(*r.Message), len(l.History)
		}
	case OpBlind:
		l.keepImages(0, "the model cannot see images")
	case OpRetry:
		l.Recorded = r.Entries
	case OpEnd:
		l.Active = false
	case OpQueue:
		l.Queue = append(l.Queue, *r.Prompt)
	case OpUnqueue:
		l.unqueue(r.Prompt.Seq)
	case OpSteer:
		l.Steering = append(l.Steering, r.Text)
	case OpSteered:
		l.History, l.Steering = append(l.History, userMessage("", profile.Join(l.Steering...))), nil
	case OpPlan:
		l.Plan = r.Text
	case OpRead:
		if l.Stamps == nil {
			l.Stamps = map[string]string{}
		}
		l.Stamps[r.Path] = r.Text
	case OpGoal:
		if l.Goal = r.Text; r.Path != "" {
			l.Holding, l.Last = l.Seq+1, backend.Usage{}
		}
	case OpGoalEnd:
		l.Queue = slices.DeleteFunc(l.Queue, l.holds)
		l.Holding = 0
	case OpReset:
		*l = *r.Ledger
		l.Recorded, l.measured, l.measuredAt = r.Entries, 0, 0
	case OpUsage, OpChanged:
	}
}

func userMessage(rules, prompt string) backend.Message {
	if rules != "" {
		prompt = rules + "\n\n" + prompt
	}
	return backend.Message{Role: backend.RoleUser, Content: prompt}
}

func (l *Ledger) unqueue(seq int64) {
	l.Queue = slices.DeleteFunc(l.Queue, func(p Prompt) bool { return p.Seq == seq })
}

// unanswered returns the tool calls that have no result yet. Results are
// recorded in the order of their calls.
func (l *Ledger) unanswered() []backend.ToolCall {
	for i, m := range slices.Backward(l.History) {
		if m.Role != backend.RoleTool {
			return m.ToolCalls[min(len(l.History)-1-i, len(m.ToolCalls)):]
		}
	}
	return nil
}

// size estimates the tokens that req, which holds this history, would take.
func (l *Ledger) size(req *backend.Request) int {
	if l.measured == 0 || l.measuredAt > len(l.History) {
		return req.Tokens()
	}
	// Ollama leaves what it had cached out of its count.
	return max(l.measured+backend.Tokens(l.History[l.measuredAt:]...), req.Tokens()/2)
}

// sendable returns a history as servers want it. A turn that was cut before
// its first word leaves two user messages in a row, which some refuse.
func sendable(history []backend.Message) []backend.Message {
	out := make([]backend.Message, 0, len(history))
	for _, m := range history {
		switch last := len(out) - 1; {
		case m.Role == backend.RoleUser && last >= 0 && out[last].Role == backend.RoleUser:
			out[last].Content += "\n\n" + m.Content
			out[last].Images = append(slices.Clip(out[last].Images), m.Images...)
		case m.Role == backend.RoleAssistant && m.Content == "" && m.ToolCalls == nil:
			m.Content = "(no answer)"
			fallthrough
		default:
			out = append(out, m)
		}
	}
	return out
}
