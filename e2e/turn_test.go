package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
	"ollie/runtime/fault"
)

func prompts(r *Rig) (all []string) {
	for _, req := range r.Model.Requests() {
		all = append(all, req.Last().Content)
	}
	return all
}

func TestQueueRunsInOrderWithNoIdleBetween(t *testing.T) {
	t.Parallel()
	r := New(t)
	signals, s, release := r.Listen(), r.Session(), make(chan struct{})
	s.Submit("one", Reply{Chunks: []string{"1"}, Hold: release}, Use("file_glob", "pattern", "*"))
	Equal(t, s.Get("GetState"), "thinking")
	s.Submit("two")
	s.Submit("three")
	Equal(t, s.Get("GetPreviousPrompt"), "three")
	close(release)
	var states []string
	for len(states) == 0 || states[len(states)-1] != "idle" {
		states = append(states, signals.Body("StateChanged")[1].(string))
	}
	Equal(t, states, []string{"thinking", "calling:file_glob", "thinking", "idle"})
	Equal(t, prompts(r), []string{"one", "two", "no files match", "three"})
}

func TestQueuePausesAndGoesOn(t *testing.T) {
	t.Parallel()
	for _, cause := range []string{"interrupt", "error", "restart"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			r := New(t)
			s, release := r.Session(), make(chan struct{})
			s.Submit("first", Reply{Raw: func(w http.ResponseWriter, req *http.Request) {
				select {
				case <-release:
					http.Error(w, "no", http.StatusBadRequest)
				case <-req.Context().Done():
				}
			}})
			s.Submit("queued")
			r.Until("the model is asked", func() bool { return len(r.Model.Requests()) == 1 })
			switch cause {
			case "interrupt":
				Equal(t, s.Do("Interrupt"), true)
			case "error":
				close(release)
			default:
				r.Crash()
			}
			s.Await("idle")
			Has(t, s.Chat(), ":: the queue is paused with 1 waiting")
			s.Submit("next")
			s.Await("idle")
			Equal(t, prompts(r), []string{"first", "first\n\nnext", "queued"})
		})
	}
}

func TestInterruptAtEveryPoint(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session()
	later := Reply{Raw: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "50")
		w.WriteHeader(http.StatusTooManyRequests)
	}}
	twoCalls := Reply{Calls: []Call{
		{Name: "shell", Arguments: `{"command":"trap '' TERM; echo so far; touch started; sleep 500"}`},
		{Name: "shell", Arguments: `{"command":"touch second"}`},
	}}
	for i, c := range []struct {
		reply Reply
		ready func() bool
	}{
		{Hang(), func() bool { return len(r.Model.Requests()) == 1 }},
		{Hang("half an ans"), func() bool { return strings.HasSuffix(s.Chat(), "half an ans") }},
		{later, func() bool { return strings.Contains(s.Chat(), "retrying in 50s") }},
		{twoCalls, func() bool { return r.Sh("ls") == "started\n" }},
	} {
		s.Submit(fmt.Sprint("try ", i), c.reply)
		r.Until("the turn gets there", c.ready)
		Equal(t, s.Do("Interrupt"), true)
		Equal(t, s.Get("GetState"), "idle")
		Equal(t, strings.HasSuffix(s.Chat(), "\n:: interrupted\n"), true)
		Equal(t, s.Ask("and now?").Status, "done")
	}
	Has(t, s.Get("GetContext"), `"content":"half an ans"`, `so far\nerror: interrupted`, "interrupted before this call")
	Equal(t, r.Sh("ls"), "started\n")
}

func TestSlashCommands(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session("name", "work")
	s.Ask("/etc/hosts is wrong")
	s.Submit("/nonsense too")
	s.Await("idle")
	s.Ask("/clear is only text here")
	Equal(t, prompts(r), []string{"/etc/hosts is wrong", "/nonsense too", "/clear is only text here"})
	for command, says := range map[string]string{
		"save": "saved", "backend": "backend=openai", "model large": "model=large", "models": "small", "agents": "theo  ", "agent explorer": "agent=explorer",
		"sessions": "work  idle", "cwd ..": "cwd=" + r.Home, "skills": "no skills", "tools": "file_grep", "context": "%)", "usage": "3 requests",
		"cost": "costSession=", "history": "/etc/hosts", "help": "/irw TEXT", "plan": "no plan", "queue": "empty", "ps": "no detached", "peer": "no peers",
		"set": "temperature=", "detach": "no command",
	} {
		before := len(s.Chat())
		s.Submit("/" + command)
		Has(t, s.Chat()[before:], ":: ", says)
	}
	Equal(t, len(r.Model.Requests()), 3)
	s.Submit("slow", Hang())
	s.Submit("/stop")
	Equal(t, s.Get("GetState"), "idle")
	s.Submit("/rn other")
	r.Existing("other").Submit("/kill")
	Equal(t, len(Get[[]string](r, r.Call("ListSessions"))), 0)
}

func TestSteering(t *testing.T) {
	t.Parallel()
	r := New(t)
	s, release := r.Session(), make(chan struct{})
	s.Submit("paint it", Reply{Chunks: []string{"Painting it red"}, Hold: release}, Say("Blue, then."))
	s.AwaitChat("red")
	s.Command("irw make it blue")
	close(release)
	s.Await("idle")
	Equal(t, s.Chat(), "user: paint it\nassistant: Painting it red\nuser: make it blue\nassistant: Blue, then.\n")
	Equal(t, prompts(r), []string{"paint it", "make it blue"})
}

func TestCallsThatOnlyReadRunSideBySide(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write("a", "A")
	r.Write("b", "B")
	// Each read's hook waits until both have begun.
	s := r.Agent(`{"autoLoad": ["file_read", "file_write"],
		"hooks": {"preTool": "grep -q file_read || exit 0; echo >> begun; until [ $(wc -l < begun) -ge 2 ]; do sleep 0.01; done"}}`)
	s.Ask("go", Reply{Calls: []Call{
		{Name: "file_read", Arguments: `{"path":"a"}`}, {Name: "file_read", Arguments: `{"path":"b"}`},
		{Name: "file_write", Arguments: `{"path":"a","content":"C"}`}, {Name: "file_read", Arguments: `{"path":"a"}`},
	}})
	Has(t, s.Chat(), `"a"})`, "1\tA", `"b"})`, "1\tB", "wrote", "1\tC")
	Lacks(t, s.Chat(), "hook failed")
}

func TestRunawaysStop(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Model.Answer(func(Request) Reply { return Use("shell", "command", "date +%N; false") })
	o := r.Session().Ask("go")
	Equal(t, o.Status, "stopped")
	Has(t, o.Error, "repeated the same shell call")
	Equal(t, len(r.Model.Requests()), 6)

	r.Model.Answer(func(Request) Reply { return Use("shell", "command", "date +%N") })
	s := r.Agent(`{"autoLoad": ["shell"], "maxSteps": 8}`)
	Equal(t, s.Ask("go").Status, "stopped")
	Has(t, s.Chat(), ":: stopped: the turn reached its limit of 8 tool rounds")
	Equal(t, s.Ask("go on", Say("done")).Status, "done")
}

func TestCostAndSpendingLimit(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Config("config.yaml", "backends: {openai: {models: {small: {input: 3, output: 15, cache_read: 0.3}}}}")
	priced := Events(`{"choices":[{"delta":{"content":"x"},"finish_reason":"stop"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":2000,"completion_tokens":100,"prompt_tokens_details":{"cached_tokens":1000}}}`, "[DONE]")
	s := r.Session("maxCost", 0.009)
	s.Ask("one", priced)
	s.Ask("two", priced)
	Equal(t, s.Get("GetUsage"), "4000 in, 200 out, 2 requests, 2000 cached")
	Equal(t, s.Get("GetCost"), "costLast=$0.0048\ncostSession=$0.0096\n")
	Equal(t, s.Ask("three"), client.Outcome{Status: "stopped", Error: "stopped: the session has spent $0.0096, and its limit is $0.0090; raise maxCost to go on"})
	s.Do("SetConfig", "maxCost", "1")
	s.Do("SetConfig", "model", "large")
	Equal(t, s.Ask("unpriced").Status, "done")
	Has(t, s.Ask("again").Error, "price is unknown")

	s = r.Session("backend", "openrouter")
	s.Ask("hi", Events(`{"choices":[{"delta":{"content":"x"},"finish_reason":"stop"}],"usage":{"prompt_tokens":1,"completion_tokens":1,"cost":0.003}}`))
	Equal(t, s.Get("GetCost"), "costLast=$0.0030\ncostSession=$0.0030\n")
	s.Ask("hi", Events(`{"choices":[{"delta":{"content":"x"},"finish_reason":"stop"}]}`))
	Has(t, s.Get("GetUsage"), "2 requests [estimated]")
}

func summarizing(req Request) bool { return strings.HasPrefix(req.System, "You summarize") }

func TestCompactAndClear(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Agent(`{"compactionModel": "cheap"}`)
	Equal(t, s.Do("Compact"), false)
	s.Ask("the password is swordfish")
	s.Do("SetPlan", "- [ ] fish")
	chat := s.Chat()

	r.Model.Script(Respond(400, "no"))
	s.Do("Compact")
	s.Await("idle")
	Has(t, s.Chat(), "error: cannot compact, so the history is as it was")
	r.Model.Script(Say("<think>private</think>", "They like fish."))
	Equal(t, s.Do("Compact"), true)
	s.Await("idle")
	Has(t, r.Model.Last().Last().Content, "swordfish")
	Equal(t, r.Model.Last().Body.Get("model").Str, "cheap")
	r.Crash()
	s.Ask("next")
	Has(t, r.Model.Last().Last().Content, "They like fish.", "- [ ] fish", "next")
	Lacks(t, r.Model.Last().Body.Raw, "swordfish", "private")

	s.Do("ClearContext")
	r.Crash()
	s.Ask("afresh")
	Equal(t, r.Model.Last().Messages, []Message{{Role: "user", Content: "afresh"}})
	Has(t, s.Chat(), chat, ":: compacted", ":: cleared")
	Equal(t, s.Get("GetPlan"), "- [ ] fish")
	Has(t, s.Get("GetUsage"), "4 requests")
}

func TestCompactsNearTheLimitAndOnOverflow(t *testing.T) {
	t.Parallel()
	for name, reported := range map[string]int{"known window": 6000, "wrong window": 1_000_000} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t)
			r.Model.Window = reported
			var steps, overflows atomic.Int32
			r.Model.Answer(func(req Request) Reply {
				switch {
				case len(req.Body.Raw)/4 > 6000:
					overflows.Add(1)
					return Respond(400, `{"error":{"code":"context_length_exceeded","message":"too long"}}`)
				case summarizing(req):
					return Say("Summary.")
				case !strings.Contains(req.Body.Raw, "count the sheep"):
					return Respond(400, "the request was lost")
				case steps.Add(1) > 20:
					return Say("finished")
				}
				return Use("shell", "command", fmt.Sprintf("echo %d >> ran; head -c 3000 /dev/zero | tr '\\0' x", steps.Load()))
			})
			s := r.Session()
			Equal(t, s.Ask("count the sheep"), client.Outcome{Status: "done", Answer: "finished"})
			Has(t, s.Chat(), ":: compacted", ":: compacted")
			Equal(t, r.Read("ran"), r.Sh("seq 20"))
			Equal(t, overflows.Load() > 0, reported > 6000)

			Has(t, r.Session().Ask(strings.Repeat("word ", 9000)).Error, "the prompt alone does not fit")
		})
	}
}

func TestAskWaitsForItsOwnTurn(t *testing.T) {
	t.Parallel()
	r := New(t)
	s, release := r.Session(), make(chan struct{})
	signals := r.Listen()
	s.Submit("first", Reply{Chunks: []string{"one"}, Hold: release}, Say("two"), Hang())
	outcomes := make(chan client.Outcome)
	ask := func(prompt string) {
		go func() { outcomes <- s.Ask(prompt) }()
		r.Until("it is queued", func() bool { return s.Get("GetPreviousPrompt") == prompt })
	}
	ask("second")
	close(release)
	Equal(t, <-outcomes, client.Outcome{Status: "done", Answer: "two"})
	Equal(t, signals.Body("TurnFinished"), []any{s.ID, "done", "one", ""})

	s.Submit("third")
	ask("fourth")
	s.Do("Interrupt")
	Has(t, (<-outcomes).Error, "paused queue")
	Equal(t, Get[string](r, s.Typed("Unqueue", int64(0))), "fourth")
	Fails(t, s.Typed("Ask", "", client.Options{}).Err, fault.Invalid)
}
