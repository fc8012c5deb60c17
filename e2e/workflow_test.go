package e2e

import (
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
	"ollie/runtime/fault"
)

func isForeman(req Request) bool { return strings.Contains(req.System, "verdict of a panel") }

func sessionCount(r *Rig) int { return len(Get[[]client.Session](r, r.Typed("List"))) }

func TestWorkflowConsensus(t *testing.T) {
	t.Parallel()
	r := New(t)
	d, signals := newDesktop(r), r.Listen()
	var together sync.WaitGroup // no panelist is answered until all have asked
	together.Add(3)
	r.Model.Answer(func(req Request) Reply {
		first := req.Messages[0].Content
		if isForeman(req) {
			return Say("the verdict")
		} else if len(req.Messages) == 1 {
			together.Done()
			together.Wait()
		}
		switch {
		case strings.Contains(first, "edge cases"):
			return Respond(400, "out of credit")
		case strings.Contains(first, "simplicity"):
			return Say("/kill is too plain")
		case len(req.Messages) == 1:
			return Use("shell", "command", "touch written")
		case len(req.Messages) == 3:
			return Use("peer_send", "message", "it is correct; "+req.Last().Content)
		}
		return Say("I have reported")
	})
	r.Sh(`printf 'name=review\ncwd=%s\nworkflow=consensus\n' $PWD | ollie-9p write session/new
echo 'Review error handling in agent/loop.go' | ollie-9p write session/review/goal`)
	Equal(t, d.next().body, "the verdict")

	var states []any
	for len(states) == 0 || states[len(states)-1] != "idle" {
		if body := signals.Body("StateChanged"); body[0] == "review" {
			states = append(states, body[1])
		}
	}
	Equal(t, states, []any{"thinking", "idle"})
	foreman := r.Model.Last()
	Equal(t, len(foreman.Messages), 1)
	prompt := foreman.Last().Content
	Has(t, prompt, "[from peer review.panelist-1] it is correct", "Read-only file system")
	Has(t, prompt, "[from peer review.panelist-2] /kill is too plain")
	Has(t, prompt, "panelist-1, on correctness", "panelist-2, on simplicity", "panelist-3, on edge cases and failure modes: FAILED", "out of credit", "Review error handling")
	Lacks(t, prompt+strings.Join(foreman.Tools, " "), "I have reported", "peer_send")
	for _, req := range r.Model.Requests() {
		if !isForeman(req) {
			Lacks(t, req.Body.Raw, "[from peer")
		}
	}
	Equal(t, sessionCount(r), 1)
	Equal(t, r.Files().Get("session/review/goal")+r.Files().Get("s/review/queue"), "Review error handling in agent/loop.go\n")

	r.Session().Ask("another", Say("the next notification"))
	Equal(t, d.next().body, "the next notification")
}

func TestWorkflowFromOllieAndTheBus(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Model.Answer(obliging)
	Equal(t, r.Sh("ollie ask -w consensus --var n=5 'Review it'"), "Verdict: the errors are handled.\n")
	Equal(t, strings.Count(r.Model.Last().Last().Content, "[from peer"), 5)
	Equal(t, sessionCount(r), 0)
	Equal(t, Get[[]string](r, r.Typed("ListWorkflows")), []string{"consensus"})

	r.Sh("ollie new -w consensus --var n=1 'a b'")
	for range 2 {
		Equal(t, r.Sh("ollie goal 'a b' Review it"), "Verdict: the errors are handled.\n")
	}
	Has(t, r.Run("", "ollie", "goal", "a b", "fail").Err, "no panelist reported", "no such luck")
	Has(t, r.Run("", "ollie", "ask", "-w", "consensus", "--var", "n=many", "go").Err, "must be from 1 to 16, not many")

	// With no workflow a goal is a prompt, and never a command.
	o, err := r.Bus.Pursue(t.Context(), r.Session().ID, "/kill")
	Must(t, err)
	Equal(t, o.Answer, "re: /kill")
}

func TestWorkflowEndsWithItsPanel(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end  func(*Rig, *Session)
		chat string
	}{
		"stop":    {func(_ *Rig, s *Session) { s.Do("Interrupt") }, ":: interrupted"},
		"kill":    {func(_ *Rig, s *Session) { s.Do("KillSession") }, ""},
		"crash":   {func(r *Rig, _ *Session) { r.Crash() }, "error: the workflow was cut short by a restart"},
		"restart": {func(r *Rig, _ *Session) { r.Stop(syscall.SIGTERM); r.Start() }, "error: the workflow was cut short by a restart"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t)
			r.Model.Answer(func(req Request) Reply {
				if strings.Contains(req.Last().Content, "simplicity") {
					return Say("an early report")
				}
				return Hang()
			})
			s, files := r.Session("name", "panel", "workflow", "consensus"), r.Files()
			s.Command("goal Review it")
			r.Until("the panel works", func() bool { return len(r.Model.Requests()) == 3 && files.Get("s/panel/queue") != "" })
			Equal(t, r.Sh("ollie-9p ls session/panel/agent | xargs; ollie-9p read session/panel/agent/panelist-1/state"), "foreman panelist-1 panelist-2 panelist-3\nthinking\n")
			Fails(t, s.Typed("Command", "goal Another").Err, fault.Busy)

			c.end(r, s)
			for _, req := range r.Model.Requests() {
				<-req.Context.Done()
			}
			if c.chat == "" {
				Equal(t, sessionCount(r), 0)
				return
			}
			Equal(t, sessionCount(r), 1)
			Has(t, s.Chat(), ":: [from peer panel.panelist-2] an early report", c.chat)
			Equal(t, s.Command("queue"), "the queue is empty")
			Equal(t, s.Ask("still there?", Say("yes")).Answer, "yes")
		})
	}
}

func TestWorkflowOfTheUsersOwn(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Model.Answer(obliging)
	r.Config("workflows/scout", regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(r.Read(Source() + "/docs/workflows.md"))[1])
	Has(t, r.Sh("ollie ask -w scout Fix it"), "re: Fix it", "first look:\nre: Find the code")

	r.Config("workflows/quiet", "#!/bin/sh\n{ cat; env; } > ~/seen\n")
	s := r.Session("variables", map[string]string{"n": "7"})
	s.Command("workflow quiet")
	o, err := r.Bus.Pursue(t.Context(), s.ID, "$(the goal)")
	Must(t, err)
	Equal(t, o, client.Outcome{Status: "done"})
	seen := r.Read(r.Home + "/seen")
	Has(t, seen, "$(the goal)\n", "OLLIE_VAR_n=7")
	Has(t, seen, "OLLIE_SESSION_ID="+s.ID)
	Lacks(t, seen, Key)

	r.Config("workflows/quiet", "#!/bin/sh\necho it broke >&2; exit 4\n")
	s.Command("goal again")
	s.AwaitChat("error: the workflow quiet failed with exit status 4: it broke")
	r.Config("workflows/plain", "echo no executable bit\n")
	Fails(t, s.Typed("Command", "workflow plain").Err, fault.Config, "chmod +x")
	r.Config("workflows/dos", "#!/bin/sh\r\n")
	Fails(t, s.Typed("Command", "workflow dos").Err, fault.Config, "CRLF")
}
