package e2e

import (
	"strings"
	"testing"

	. "ollie/e2e/rig"
)

func TestExportClosesOnlyOpenCodeBlocks(t *testing.T) {
	t.Parallel()
	r := New(t)
	for answer, closing := range map[string]string{
		"```go\ncut": "\n```", "~~~\ncut": "\n~~~", "````md\n```\ncut": "\n````", "````\n```\n````": "", "```inline``` code": "",
		"1. ```\n   whole\n   ```": "",
	} {
		s := r.Session()
		s.Ask("first", Say(answer))
		s.Ask("second")
		exported := r.Sh("ollie export " + s.ID)
		if !strings.Contains(exported, "\n\n"+answer+closing+"\n\n## User\n\nsecond\n\n## Assistant\n\nok\n") {
			t.Errorf("%.30q is not whole in the export, which ends %q", answer, exported[max(len(exported)-100, 0):])
		}
	}
}

func TestForkAtATurnBeforeAReset(t *testing.T) {
	t.Parallel()
	r := New(t)
	for _, reset := range []string{"ClearContext", "Compact"} {
		s := r.Session()
		s.Ask("one")
		context, chat := s.Get("GetContext"), s.Chat()
		s.Do(reset)
		s.Await("idle")
		s.Ask("two")
		fork := r.Existing(Get[string](r, s.Typed("Fork", int32(1), "")))
		Equal(t, []string{fork.Get("GetContext"), fork.Chat()}, []string{context, chat})
	}
}
