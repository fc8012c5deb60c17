package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	. "ollie/e2e/rig"
)

func TestAsk(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Model.Script(Reply{Chunks: []string{"Looking."}, Calls: Use("file_glob", "pattern", "*").Calls}, Say("Final."))
	Equal(t, r.Run("piped \xff\n", "ollie", "ask", "review", "this"), Result{Out: "Final.\n"})
	Equal(t, r.Model.Requests()[0].Last().Content, "review this\n\npiped \uFFFD")
	Equal(t, r.Run("/clear", "ollie"), Result{Out: "ok\n"})
	Equal(t, r.Run("", "ollie", "ask", "--json", "hi").Out, `{"status":"done","answer":"ok"}`+"\n")

	r.Config("agents/short.json", `{"maxSteps": 1}`)
	r.Model.Script(Respond(400, "refused"), Use("plan"))
	for _, c := range []struct {
		args string
		code int
		says string
	}{
		{"ask hi", 1, "refused"}, {"ask -a short hi", 3, "maxSteps"}, {"ask", 2, "no prompt"}, {"ask --nope", 2, "unknown flag"},
		{"nope", 2, "unknown command"}, {"ask -a nope hi", 1, "not found"}, {"ask -s nobody hi", 1, "not found"}, {"ask --var x hi", 2, "name=value"},
		{"ask -s x -m y hi", 2, "--model is for a new session"},
		{"approve abc", 2, "add --once"},
	} {
		result := r.Run("", "ollie", strings.Fields(c.args)...)
		Equal(t, result, Result{Err: result.Err, Code: c.code})
		Has(t, result.Err, "ollie: ", c.says)
	}
	Equal(t, r.Sh("ollie ls"), "")

	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		before := len(r.Model.Requests())
		r.Model.Script(Hang())
		ask := r.Spawn(r.Command("ollie", "ask", "slow"))
		r.Until("it waits", func() bool { return len(r.Model.Requests()) > before })
		ask.Stop(signal)
		Equal(t, ask.ProcessState.ExitCode(), code)
		r.Until("it has left no session", func() bool { return r.Sh("ollie ls") == "" })
	}
}

func TestCommandsWithNoChatPrintWarnings(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Config("agents/typo.json", `{"hooks": {"pretool": "exit 2"}}`)
	r.Config("skills/broken/SKILL.md", "---\nname: a: b\n---\n")
	r.Write("x.sh", "echo ok")
	for _, args := range []string{"ask hi", "new ok", "run-code x.sh"} {
		result := r.Run("", "ollie", strings.Fields(args+" -a typo")...)
		Equal(t, result, Result{Out: "ok\n", Err: result.Err})
		Has(t, result.Err, "ollie: warning: ", `did you mean "preTool"?`, "ollie: warning: ", "broken/SKILL.md: line 2")
	}
}

func TestManagingSessions(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(r.Home+"/venv/bin/mine", "#!/bin/sh\necho from the venv\n")
	Equal(t, r.Sh("PATH=~/venv/bin:$PATH SECRET=x ollie new job -a explorer -m large --var k=v"), "job\n")
	Equal(t, r.Existing("job").Shell("mine; echo $SECRET$OLLIE_VAR_k"), "from the venv\nv\n")
	Has(t, r.Sh("ollie rename job work; ollie ls"), "ID", "work", "idle", "explorer", "large", r.Work)
	Equal(t, gjson.Get(r.Sh("ollie ls --json"), "0.[id,agent]").Raw, `["work","explorer"]`)
	Equal(t, r.Sh("ollie ask -s work again; ollie ctl work model small"), "ok\nmodel=small\n")
	copilot := r.Session("agent", "copilot")
	Equal(t, r.Sh("ollie attach"), r.Existing("work").Chat())
	copilot.Do("KillSession")
	Equal(t, gjson.Get(r.Sh("ollie attach work --json"), "..#.kind").Raw, `["user","call","result","assistant","user","assistant"]`)
	Has(t, r.Sh("ollie __complete attach ''; ollie __complete new --agent ''; ollie completion bash"), "work\t", "theo\t", "complete ")
	Equal(t, r.Sh("ollie kill work; ollie ls --json"), "[]\n")

	doctor := r.Run("", "ollie", "doctor")
	Has(t, doctor.Out, "ok   bus", "ok   daemon", "ok   sandbox", "ok   backend", "FAIL notifications", "dunst")
	Equal(t, doctor.Code, 1)
	r.Stop(syscall.SIGTERM)
	Has(t, r.Run("", "ollie", "ls").Err, "not running", "make install")
}

// A screen is a terminal that tmux runs a command in.
type screen struct{ r *Rig }

func newScreen(r *Rig, command string) screen {
	s := screen{r}
	r.Spawn(r.Command("tmux", "-S", r.Root+"/tmux", "-D"))
	r.Until("tmux is up", func() bool { return r.Run("", "test", "-S", r.Root+"/tmux").Code == 0 })
	s.tmux("new-session", "-d", "-x", "120", "-y", "200", command+"; echo exited with $?; sleep 500")
	return s
}

func (s screen) tmux(args ...string) string {
	result := s.r.Run("", "tmux", append([]string{"-S", s.r.Root + "/tmux"}, args...)...)
	Equal(s.r.TB, result.Err, "")
	return result.Out
}

func (s screen) press(keys ...string) { s.tmux(append([]string{"send-keys"}, keys...)...) }

// ends waits until the text on the screen ends as given.
func (s screen) ends(end string) string {
	s.r.TB.Helper()
	var shown string
	defer func() {
		if !strings.HasSuffix(shown, end) {
			s.r.TB.Log(shown)
		}
	}()
	s.r.Until("the screen ends in "+end, func() bool {
		shown = strings.TrimSpace(s.tmux("capture-pane", "-p"))
		return strings.HasSuffix(shown, end)
	})
	return shown
}

func TestTerminalChat(t *testing.T) {
	t.Parallel()
	r := New(t)
	d, screen := newDesktop(r), newScreen(r, "ollie -n talk")
	screen.ends(">")
	r.Model.Script(Use("shell", "command", "echo result"), Say("plain \x1b[2J\x1b]0;title\x07 text"))
	screen.press("wrld", "Left", "Left", "Left", "o", "C-a", "hello ", "Enter")
	Has(t, screen.ends("text\n>"), "> hello world\n• shell echo result\n  result\nplain \uFFFD[2J")

	r.Model.Script(Hang("streaming"))
	screen.press("Up", "Enter")
	screen.ends("> hello world\nstreaming")
	screen.press("C-c")
	screen.ends(":: interrupted\n>")

	screen.press("/usa", "Tab", "Enter")
	screen.ends("[estimated]\n>")
	screen.press("see: ")
	screen.tmux("set-buffer", "one\ntwo\n", ";", "paste-buffer", "-p")
	screen.press("three", "Enter")
	screen.ends("ok\n>")
	Equal(t, r.Model.Last().Last().Content, "see: one\ntwo\nthree")

	r.Model.Script(elevate("network", "echo allowed\x1b[8m hidden"))
	screen.press("fetch", "Enter")
	Has(t, screen.ends("n: no"), "asks to use the network:\n    echo allowed\uFFFD[8m hidden")
	screen.press("y", "Enter")
	screen.ends("hidden\nok\n>")

	s := r.Existing("talk")
	screen.press("half typed")
	screen.ends("> half typed")
	s.Do("RenameSession", "moved")
	r.Existing("moved").Ask("from another client", Say("seen live"))
	screen.ends("> from another client\nseen live\n> half typed")
	screen.press("C-c")
	screen.ends("\n>")
	screen.press("C-d")
	screen.ends("ollie attach moved\nexited with 0")

	r.Session().Ask("unwatched", Say("the first notification"))
	Equal(t, d.next().body, "the first notification")
}
