package runtime

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"ollie/runtime/backend"
)

// randomHistory is turns of tool rounds, some of them cut before any answer.
func randomHistory(random *rand.Rand) (history []backend.Message) {
	content := func() string { return strings.Repeat("x", random.IntN(400)) }
	for range 1 + random.IntN(4) {
		history = append(history, userMessage("", "p"+content()))
		for range random.IntN(3) {
			var calls []backend.ToolCall
			for i := range random.IntN(3) {
				calls = append(calls, backend.ToolCall{ID: fmt.Sprint(len(history), ".", i)})
			}
			history = append(history, backend.Message{Role: backend.RoleAssistant, Content: content(), ToolCalls: calls})
			for _, call := range calls {
				history = append(history, backend.Message{Role: backend.RoleTool, ToolCallID: call.ID, Content: content()})
			}
		}
	}
	return history
}

func checkHistory(t *testing.T, history []backend.Message) {
	t.Helper()
	var open []backend.ToolCall
	for i, m := range sendable(history) {
		switch {
		case m.Role == backend.RoleTool && len(open) > 0 && open[0].ID == m.ToolCallID:
			open = open[1:]
		case m.Role == backend.RoleTool || len(open) > 0 || i > 0 && isUser(m) && isUser(sendable(history)[i-1]):
			t.Fatalf("message %d is out of place in %+v", i, history)
		default:
			open = m.ToolCalls
		}
	}
	if len(open) > 0 {
		t.Fatalf("a call has no result in %+v", history)
	}
}

func TestHistoriesStayValidWhereverTheyAreCut(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 500 {
		history := randomHistory(random)
		checkHistory(t, append([]backend.Message{userMessage("", "summary")}, history[cutPoint(history, random.IntN(400)):]...))

		crashed := Ledger{History: history[:1+random.IntN(len(history))]}
		for _, call := range crashed.unanswered() {
			crashed.apply(Record{Op: OpMessage, Message: &backend.Message{Role: backend.RoleTool, ToolCallID: call.ID}})
		}
		checkHistory(t, crashed.History)
	}
}
