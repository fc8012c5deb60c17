package e2e

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/godbus/dbus/v5/introspect"
	"github.com/tidwall/gjson"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
)

const gdbus = "gdbus call -e -d org.ollie.SessionManager -o /org/ollie/SessionManager -m org.ollie.SessionManager."

func TestGdbusAndBusctl(t *testing.T) {
	t.Parallel()
	r := New(t)
	monitor := r.Spawn(r.Command("gdbus", "monitor", "-e", "-d", "org.ollie.SessionManager"))
	r.Until("the monitor listens", func() bool { return strings.Contains(monitor.Output(), "is owned by") })
	id := regexp.MustCompile(`^\('(\d{19}-[0-9a-f]{6})',\)\n$`).FindStringSubmatch(r.Sh(gdbus + `CreateSession "$PWD" "" "" ""`))[1]
	Equal(t, r.Sh(gdbus+`Submit "`+id+`" "hello"`), "(true,)\n")
	r.Until("the monitor has it all", func() bool {
		return strings.Contains(monitor.Output(), "'idle'") && strings.Contains(monitor.Output(), `ok\n'`)
	})
	Has(t, monitor.Output(), "SessionCreated ('"+id, "ChatUpdated ('"+id+`', int64 0, 'user: hello\n')`, "'thinking'", "'idle'")
	Equal(t, r.Sh(gdbus+"GetChat "+id+" 0"), `('user: hello\nassistant: ok\n', int64 26)`+"\n")

	const target = " org.ollie.SessionManager /org/ollie/SessionManager "
	Has(t, r.Sh("busctl --user introspect"+target), ".CreateSession", "ssss", ".ChatUpdated", "sxs", "org.ollie.Sessions1", ".Ask")
	Has(t, r.Sh("busctl --user tree org.ollie.SessionManager"), "/org/ollie/SessionManager")
	Equal(t, r.Sh("busctl --user call"+target+"org.ollie.SessionManager ListSessions"), `as 1 "`+id+`\tidle\tsmall\tdefault"`+"\n")
	Equal(t, r.Sh("busctl --user call"+target+"org.ollie.Sessions1 Ask 'ssa{sv}' "+id+" again 0"), `sss "done" "ok" ""`+"\n")
}

func TestFixedInterfaceHasExactlyItsMembers(t *testing.T) {
	t.Parallel()
	r := New(t)
	var node introspect.Node
	Must(t, xml.Unmarshal([]byte(r.Sh("gdbus introspect -e -x -d org.ollie.SessionManager -o /org/ollie/SessionManager")), &node))
	var members []string
	for _, iface := range node.Interfaces {
		if iface.Name == client.Manager {
			for _, m := range iface.Methods {
				members = append(members, m.Name)
			}
			for _, s := range iface.Signals {
				members = append(members, s.Name)
			}
		}
	}
	Equal(t, members, strings.Fields(`CreateSession ListSessions KillSession RenameSession Submit Interrupt Compact ClearContext
		GetState GetChat GetUsage GetCost GetEnv GetConfig SetConfig GetContext GetPlan SetPlan GetSystemPrompt GetContextSize GetPreviousPrompt
		ListBackends ListModels ListAgents PeerAdd PeerRemove PeerList PeerSubmit
		DetachProcess ListDetached SignalDetached GetDetachedOutput DismissDetached Generate Route Complete
		SessionCreated SessionKilled SessionRenamed StateChanged ChatUpdated ProcessDetached ProcessExited`))
}

func TestQueries(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Model.Window = 20_000
	r.Write("main.go", "")
	r.Write("loop.go", "")
	s := r.Session("name", "work", "variables", map[string]string{"team": "blue"})
	Equal(t, s.Get("GetUsage"), "0 in, 0 out, 0 requests")
	s.Ask("list the go files", Use("shell", "command", "ls *.go"), Reply{Reasoning: "hmm", Chunks: []string{"There are ", "two."}})

	Equal(t, s.Chat(), "user: list the go files\nassistant: -> shell({\"command\":\"ls *.go\"})\n= loop.go\n  main.go\nassistant: There are two.\n")
	Equal(t, s.Entries(), []client.Entry{
		{Index: 0, Kind: "user", Offset: 0, Text: "list the go files"}, {Index: 1, Kind: "call", Offset: 24, Text: `shell({"command":"ls *.go"})`},
		{Index: 2, Kind: "result", Offset: 67, Text: "loop.go\nmain.go"}, {Index: 3, Kind: "reasoning", Offset: 87, Text: "hmm"},
		{Index: 4, Kind: "assistant", Offset: 87, Text: "There are two.\n"},
	})
	Equal(t, s.Get("GetPreviousPrompt"), "list the go files")
	Has(t, s.Get("GetUsage"), " in, 4 out, 2 requests")
	Equal(t, s.Get("GetCost"), "costLast=unknown\ncostSession=unknown\n")
	Equal(t, s.Get("GetEnv"), "OLLIE_SESSION_ID=work\nOLLIE_AGENT=default\nOLLIE_BACKEND=openai\nOLLIE_CWD="+r.Work+"\nOLLIE_MODEL=small\nOLLIE_VAR_team=blue\n")
	Equal(t, s.Get("GetConfig"), "state=idle\nbackend=openai\nmodel=small\nagent=default\ncwd="+r.Work+
		"\nmaxTokens=\ntemperature=\nfrequencyPenalty=\npresencePenalty=\nreasoning=\nmaxCost=\nnotify=true\nstrict=false\nsandbox=true\n")
	Equal(t, s.Get("GetSystemPrompt"), r.Model.Last().System)
	Equal(t, regexp.MustCompile(`^1\d\d\d / 20000 \([5-9]%\)$`).MatchString(s.Get("GetContextSize")), true)
	context := s.Get("GetContext")
	Equal(t, gjson.Get(context, "..#.role").Raw, `["system","user","assistant","tool","assistant"]`)
	Has(t, context, `"tool_calls":[{"id":"call_1_0","name":"shell","arguments":{"command":"ls *.go"}}]}`, `"tool_call_id":"call_1_0"}`)
	Equal(t, s.Shell("echo $OLLIE_SESSION_ID $OLLIE_VAR_team"), "work blue\n")

	Equal(t, Get[[]string](r, r.Call("ListBackends")), []string{"anthropic", "ollama", "openai", "openrouter"})
	Equal(t, Get[[]string](r, s.Call("ListModels")), []string{"large", "small"})
	row := Get[[]client.Session](r, r.Typed("List"))[0]
	Equal(t, row, client.Session{ID: "work", State: "idle", Cwd: r.Work, Backend: "openai", Model: "small", Agent: "default", Created: row.Created})
	Equal(t, Get[map[string]any](r, s.Typed("GetStatus"))["requests"], any(int64(4)))
}

func TestFirstRequestIsSmall(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Session().Ask("hi")
	if size := len(r.Model.Last().Body.Raw); size >= 8000 {
		t.Errorf("the first request has %d bytes", size)
	}
	Equal(t, r.Model.Last().Tools, []string{"shell", "file_read", "file_write", "file_edit", "file_glob", "file_grep", "tool_load"})
}

func TestSetConfig(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session()
	s.Ask("first")
	for key, value := range map[string]string{"temperature": "0", "maxTokens": "77", "frequencyPenalty": "0.5", "presencePenalty": "-1", "model": "large"} {
		s.Do("SetConfig", key, value)
	}
	s.Submit("second", Hang("x"))
	s.AwaitChat("assistant: x")
	Equal(t, r.Model.Last().Body.Get("[model,temperature,max_tokens,frequency_penalty,presence_penalty,messages.#]").Raw, `["large",0,77,0.5,-1,4]`)
	for key, value := range map[string]string{"backend": "ollama", "model": "small", "agent": "theo", "cwd": r.Home} {
		Fails(t, s.Call("SetConfig", key, value).Err, fault.Busy, "change its "+key)
	}
	before := s.Get("GetConfig")
	for line := range strings.Lines(before) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		s.Do("SetConfig", key, value)
	}
	Equal(t, s.Get("GetConfig"), before)
	Fails(t, s.Call("RenameSession", "other").Err, fault.Busy)
	Fails(t, s.Call("Compact").Err, fault.Busy)
	Fails(t, s.Call("ClearContext").Err, fault.Busy)
	s.Do("Interrupt")
	s.Do("SetConfig", "temperature", "")
	s.Do("SetConfig", "backend", "anthropic")
	s.Ask("third")
	Equal(t, r.Model.Last().Protocol, "anthropic")
	Equal(t, len(r.Model.Last().Messages), 5)
	Equal(t, r.Model.Last().Body.Get("temperature").Exists(), false)
}

func TestRenameAndKill(t *testing.T) {
	t.Parallel()
	r := New(t)
	signals, s := r.Listen(), r.Session()
	s.Shell("touch /tmp/scratch")
	old := s.ID
	s.Do("RenameSession", "my name")
	Equal(t, signals.Body("SessionRenamed"), []any{old, "my name"})
	Fails(t, s.Call("GetState").Err, fault.NotFound)
	s.ID = "my name"
	r.Crash()
	s.Submit("last words", Hang("partial"))
	s.AwaitChat("partial")
	chat := s.Chat()
	s.Do("KillSession")
	Equal(t, signals.Body("SessionKilled"), []any{"my name"})
	transcripts, _ := filepath.Glob(r.Paths().Config + "/transcript/*-chat.md")
	Equal(t, r.Read(transcripts[0]), chat+"\n:: interrupted: the session was killed\n")
	Equal(t, r.Sh("ls -A "+r.Paths().Sessions())+r.Sh("ls -A "+r.Paths().Cache+"/tmp"), "")
}

func TestKillKeepsASessionWhoseTranscriptCannotBeSaved(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session()
	s.Ask("precious")
	r.Config("transcript", "a file in the way")
	Fails(t, s.Call("KillSession").Err, fault.Storage, "was kept", "not a directory")
	Equal(t, s.Ask("still there?").Status, "done")
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session("name", "one")
	r.Session("name", "two")
	s.Ask("é")
	r.Write("file", "")
	for _, c := range []struct {
		reply client.Reply
		kind  fault.Kind
		says  string
	}{
		{r.Call("GetState", "nobody"), fault.NotFound, `session "nobody" not found`},
		{r.Call("CreateSession", r.Work, "nope", "", ""), fault.NotFound, "the backends are anthropic, ollama"},
		{r.Call("CreateSession", r.Work, "", "", "nope"), fault.NotFound, "the agents are conductor, copilot"},
		{r.Call("CreateSession", r.Work, "", "", "../config"), fault.NotFound, "the agents are"},
		{r.Call("CreateSession", "", "", "", ""), fault.Invalid, "cwd"},
		{r.Call("CreateSession", "relative", "", "", ""), fault.Invalid, "absolute"},
		{r.Call("CreateSession", r.Work+"/absent", "", "", ""), fault.NotFound, "absent not found"},
		{r.Call("CreateSession", r.Work+"/file", "", "", ""), fault.Invalid, "directory"},
		{r.Call("CreateSession", r.Work, "", "a\tb", ""), fault.Invalid, "one line"},
		{r.Call("CreateSession", r.Work), fault.Invalid, "takes (ssss), not (s)"},
		{r.Typed("Create", r.Work, client.Options{"title": "x"}), fault.Invalid, "the options are"},
		{r.Typed("Create", r.Work, client.Options{"name": 65}), fault.Invalid, "must be s, not i"},
		{r.Typed("Create", r.Work, client.Options{"variables": map[string]string{"a b": "c"}}), fault.Invalid, "variable name"},
		{s.Call("RenameSession", "a/b"), fault.Invalid, "slash"},
		{s.Call("RenameSession", ".."), fault.Invalid, "dot"},
		{s.Call("RenameSession", "idx"), fault.Invalid, "file tree"},
		{s.Call("RenameSession", strings.Repeat("x", 300)), fault.Invalid, "128"},
		{s.Call("RenameSession", "two"), fault.Exists, "exists"},
		{s.Call("Submit", " \n"), fault.Invalid, "blank"},
		{s.Call("Submit", strings.Repeat("x", limit.Prompt+1)), fault.Limit, "4 MiB"},
		{s.Call("Submit", "/rn"), fault.Invalid, "rn NAME"},
		{s.Call("SetPlan", strings.Repeat("x", limit.Plan+1)), fault.Limit, "1 MiB"},
		{s.Call("GetChat", int64(-1)), fault.Invalid, "offset -1"},
		{s.Call("GetChat", int64(999)), fault.Invalid, "has 23 bytes"},
		{s.Call("GetChat", int64(7)), fault.Invalid, "inside a character"},
		{s.Typed("GetEntries", int64(999), int32(0)), fault.Invalid, "cursor"},
		{s.Call("SetConfig", "colour", "red"), fault.Invalid, "backend, model, agent"},
		{s.Call("SetConfig", "strict", "true"), fault.Invalid, "can be set"},
		{s.Call("SetConfig", "temperature", "abc"), fault.Invalid, "a number"},
		{s.Call("SetConfig", "temperature", "NaN"), fault.Invalid, "a number"},
		{s.Call("SetConfig", "temperature", "9"), fault.Invalid, "0 to 2"},
		{s.Call("SetConfig", "maxTokens", "1.5"), fault.Invalid, "whole number"},
		{s.Call("SetConfig", "backend", "nope"), fault.NotFound, "nope"},
	} {
		Fails(t, c.reply.Err, c.kind, c.says)
	}
	Equal(t, s.Chat(), "user: é\nassistant: ok\n")
	Equal(t, len(Get[[]string](r, r.Call("ListSessions"))), 2)
	Equal(t, s.Do("Interrupt"), false)
}

func TestBrokenConfigIsNamedWithItsLine(t *testing.T) {
	t.Parallel()
	r := Prepare(t)
	r.Config("config.yaml", "notify: true\nstrict: maybe\n")
	r.Start()
	Fails(t, r.Call("CreateSession", r.Work, "", "", "").Err, fault.Config, "config.yaml: line 2: strict must be true or false")
	Has(t, r.Run("", "ollie", "doctor").Out, "FAIL config", "line 2")
	r.Config("config.yaml", "")
	Equal(t, r.Session().Ask("mended, with no restart").Status, "done")
}

func TestSecondDaemonTouchesNothing(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session("transient", true)
	s.Submit("busy", Hang("x"))
	s.AwaitChat("x")
	listing := "find " + r.Home + " -type f -printf '%p %s %T@\n'"
	before := r.Sh(listing)
	same := r.Run("", "ollie-dbus")
	Equal(t, same.Code, 1)
	Has(t, same.Err, "another ollie daemon", "ollie ls")

	other := Prepare(t)
	other.Env["HOME"] = r.Home
	Has(t, other.Run("", "ollie-dbus").Err, "active-sessions", "another ollie daemon")
	Equal(t, r.Sh(listing), before)
	Equal(t, s.Get("GetState"), "thinking")
}

func TestDaemonStopsCleanlyWithTheBus(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session()
	s.Submit("hi", Hang("partial"))
	s.AwaitChat("partial")
	r.BusDaemon.Stop(syscall.SIGKILL)
	r.Daemon.Wait()
	Equal(t, r.Read(r.Paths().Sessions()+"/"+s.ID+"/chat"), "user: hi\nassistant: partial\n:: interrupted: the daemon stopped\n")
	result := r.Run("", "ollie", "ls")
	Equal(t, result.Code, 1)
	Has(t, result.Err, "no session bus")
}

func TestCallsTakeEffectInTheOrderSent(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session()
	s.Submit("first", Hang())
	var want []client.Queued
	for i := range 500 {
		want = append(want, client.Queued{Seq: int64(i + 2), Text: fmt.Sprint("prompt ", i)})
		object := r.Bus.Conn.Object(client.BusName, client.Path)
		object.Go(client.Manager+".Submit", dbus.FlagNoReplyExpected, nil, s.ID, want[i].Text)
		object.Go(client.Manager+".NoSuchMethod", dbus.FlagNoReplyExpected, nil, s.ID)
	}
	Equal(t, Get[[]client.Queued](r, s.Typed("ListQueue")), want)
}

// The bus's own time stamps are late by a varying amount, so the pace is
// asserted over the whole stream: no signal can come before its turn.
func TestChatUpdatedIsContiguousAndCoalesced(t *testing.T) {
	t.Parallel()
	r := New(t)
	signals, s := r.Listen(), r.Session()
	start := time.Now()
	for range 30 {
		s.Ask("go", Say(strings.Split(strings.Repeat("né☃ ", 200), " ")...))
	}
	s.Ask("long", Say(strings.Repeat("☃", 2<<20)))
	chat, heard, count := s.Chat(), "", 0
	for ; len(heard) < len(chat); count++ {
		body := signals.Body("ChatUpdated")
		Equal(t, body[1].(int64), int64(len(heard)))
		if heard += body[2].(string); len(body[2].(string)) > limit.Page {
			t.Error("a signal is over the page size")
		}
	}
	Equal(t, heard == chat, true)
	if most := 1 + int(time.Since(start)/(150*time.Millisecond)); count > most {
		t.Errorf("%d signals came in the time for %d", count, most)
	}
	var page string
	var next int64
	Must(t, s.Call("GetChat", int64(0)).Store(&page, &next))
	Equal(t, len(page) > limit.Page-4 && len(page) <= limit.Page && next == int64(len(page)), true)
}

func TestClientThatNeverReadsSlowsNobody(t *testing.T) {
	t.Parallel()
	r := New(t)
	monitor := r.Spawn(r.Command("gdbus", "monitor", "-e", "-d", "org.ollie.SessionManager"))
	r.Until("the monitor listens", func() bool { return strings.Contains(monitor.Output(), "is owned by") })
	Must(t, monitor.Process.Signal(syscall.SIGSTOP))
	defer monitor.Stop(syscall.SIGKILL)
	for range 5 {
		Equal(t, r.Session().Ask("go", Say(strings.Repeat("x", 1<<20))).Status, "done")
	}
}

func TestActivation(t *testing.T) {
	t.Parallel()
	r := PrepareHome(t)
	install := func(args ...string) {
		cmd := r.Command("make", append([]string{"-s", "-C", Source(), "-o", "build"}, args...)...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	install("install")
	r.StartBus()
	s := r.Existing(Get[string](r, r.Call("CreateSession", r.Work, "", "", "")))
	var pid uint32
	Must(t, r.Bus.Conn.BusObject().Call("org.freedesktop.DBus.GetConnectionUnixProcessID", 0, client.BusName).Store(&pid))
	program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	Equal(t, program, r.Home+"/.local/bin/ollie-dbus")
	Has(t, r.Read(r.Home+"/.local/share/systemd/user/ollie.service"), "Type=dbus", "ExecStart="+program)
	Has(t, r.Sh("ls ~/.local/share/applications ~/.local/share/dbus-1/interfaces"), "org.ollie.SessionManager.desktop", "org.ollie.SessionManager.xml")

	install("uninstall")
	Equal(t, r.Sh("find ~/.local -type f ! -path '*/share/ollie/*' ! -path '*/state/ollie/*'"), "")
	Equal(t, s.Shell("echo still works"), "still works\n") // as after an upgrade
	Must(t, syscall.Kill(int(pid), syscall.SIGTERM))
	r.Until("the daemon has gone", func() bool { return !Alive(int(pid)) })

	r.Write(r.Root+"/my", "unrelated")
	Has(t, r.Run("", "make", "-C", Source(), "uninstall", "PREFIX="+r.Root+"/my home").Err, "cannot hold a space")
	Equal(t, r.Read(r.Root+"/my"), "unrelated")

	install("install", "DESTDIR="+r.Root+"/stage", "PREFIX=/usr", "BINDIR=/opt/bin")
	Has(t, r.Read(r.Root+"/stage/usr/share/dbus-1/services/org.ollie.SessionManager.service"), "Exec=/opt/bin/ollie-dbus")
	Has(t, r.Sh("ls "+r.Root+"/stage/opt/bin "+r.Root+"/stage/usr/lib/systemd/user"), "ollie-dbus", "ollie.service")
}
