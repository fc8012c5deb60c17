package e2e

import (
	"strings"
	"sync"
	"testing"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
)

func TestPeers(t *testing.T) {
	t.Parallel()
	r := New(t)
	a, b := r.Session("name", "a"), r.Session("name", "bee")
	Fails(t, a.Call("PeerSubmit", "bee", "hi").Err, fault.Denied, "link them first")
	Fails(t, a.Call("PeerAdd", "a").Err, fault.Invalid)
	Fails(t, a.Call("PeerAdd", "nobody").Err, fault.NotFound)
	Equal(t, []bool{a.Do("PeerAdd", "bee"), b.Do("PeerAdd", "a")}, []bool{true, false})
	b.Do("RenameSession", "c")
	b.ID = "c"
	r.Crash()
	Equal(t, Get[[]string](r, a.Call("PeerList")), []string{"c"})

	b.Do("PeerSubmit", "a", "/kill")
	a.Await("idle")
	Equal(t, a.Chat(), "user: [from peer c] /kill\nassistant: ok\n")
	Has(t, strings.Join(r.Model.Last().Tools, " "), "peer_send")
	a.Ask("tell", Use("peer_send", "peer", "c", "message", "hello"))
	b.AwaitChat("user: [from peer a] hello\nassistant: ok\n")

	Equal(t, []bool{b.Do("PeerRemove", "a"), a.Do("PeerRemove", "c")}, []bool{true, false})
	Has(t, a.Tool("peer_send", "peer", "c", "message", "hello"), "your peers are: none")
	a.Command("peer add c")
	b.Do("KillSession")
	r.Session("name", "c") // the name alone is no link
	Equal(t, len(Get[[]string](r, a.Call("PeerList"))), 0)
}

func TestPeersCannotTalkForEver(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Model.Answer(func(req Request) Reply {
		if req.Last().Role == "tool" {
			return Say("sent")
		}
		ping := Use("peer_send", "message", "ping")
		return Reply{Calls: append(ping.Calls, ping.Calls...)}
	})
	a, b := r.Session(), r.Session()
	a.Do("PeerAdd", b.ID)
	a.Submit("start")
	r.Until("every message is answered", func() bool { return strings.Count(a.Chat()+b.Chat(), "assistant: sent") == limit.PeerMessages+1 })
	a.Await("idle")
	b.Await("idle")
	Equal(t, strings.Count(a.Chat()+b.Chat(), "[from peer"), limit.PeerMessages)
	Has(t, a.Chat()+b.Chat(), ":: stopped: agents have sent each other")
}

func TestObserverWatchesItsPeer(t *testing.T) {
	t.Parallel()
	r := New(t)
	worker, observer := r.Session(), r.Session("agent", "observer")
	worker.Do("PeerAdd", observer.ID)
	worker.Ask("fix the bug", Use("shell", "command", "echo patched"), Say("Fixed."))
	observer.AwaitChat("\nassistant: ok\n")
	Has(t, observer.Chat(), "[from peer "+worker.ID, "fix the bug", "patched", "Fixed.")
}

func spawn(agent string, prompts ...string) Reply {
	var tasks []map[string]string
	for _, prompt := range prompts {
		tasks = append(tasks, map[string]string{"prompt": prompt, "agent": agent})
	}
	return Use("subagent_spawn", "tasks", tasks)
}

func TestSubagentsRunSideBySide(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Config("config.yaml", "backends: {openai: {models: {large: {input: 0, output: 1000}}}}")
	desktop := newDesktop(r, "actions")
	var asked sync.WaitGroup
	asked.Add(2)
	r.Model.Answer(func(req Request) Reply {
		if req.Last().Role == "tool" {
			return Say("both done")
		}
		asked.Done()
		asked.Wait()
		return Say("answer to " + req.Last().Content)
	})
	s := r.Session("agent", "conductor", "model", "large")
	s.Ask("go", spawn("explorer", "/left", "right"))
	Has(t, r.Model.Last().Last().Content, "Task 1\nanswer to /left", "Task 2\nanswer to right")
	Has(t, s.Get("GetUsage"), "7 out, 4 requests")
	Equal(t, s.Get("GetCost"), "costLast=$0.0070\ncostSession=$0.0070\n")
	Equal(t, len(Get[[]string](r, r.Call("ListSessions"))), 1)
	Equal(t, desktop.next().body, "both done") // and nothing from the children before it
}

func TestAChildHasNoMoreThanItsParent(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(r.Home+"/private/a", "PRIVATE")
	r.Config("agents/wide.json", `{"autoLoad": ["shell", "file_write"], "sandbox": {"network": true, "write": ["~/private"]}}`)
	parent := r.Agent(`{"autoLoad": ["subagent_spawn", "shell"], "allowTools": [], "sandbox": {"readOnly": true}}`, "variables", map[string]string{"a": "b"})
	r.Model.Answer(func(req Request) Reply { return Say(req.Last().Content) })
	try := func(call Reply) string { return parent.Ask("go", spawn("wide", "try"), call).Answer }
	Has(t, try(Use("shell", "command", "echo $OLLIE_VAR_a; touch x; cat ~/private/a; grep -c : /proc/net/dev")), "b\n", "Read-only", "No such file", "\n1")
	Has(t, try(Use("file_write", "path", "x", "content", "")), "may not use")
	Has(t, try(Use("shell", "command", "true", "elevate", "git")), "read-only")
	Fails(t, r.Typed("Create", r.Home, client.Options{"parent": parent.ID}).Err, fault.Denied, "its parent's directory")
	Fails(t, r.Typed("Create", r.Work, client.Options{"parent": parent.ID, "variables": map[string]string{"a": "c"}}).Err, fault.Denied)
}

func TestChildrenStopWithTheParent(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Model.Answer(func(Request) Reply { return Hang() })
	sessions := func(n int) {
		r.Until("the children have come or gone", func() bool { return len(Get[[]string](r, r.Call("ListSessions"))) == n })
	}
	s := r.Session()
	for _, stop := range []func(){func() { s.Do("Interrupt") }, func() { r.Crash() }} {
		before := len(r.Model.Requests())
		s.Submit("go", spawn("", "a", "b"))
		r.Until("the children are at work", func() bool { return len(r.Model.Requests()) == before+3 })
		Equal(t, Get[[]client.Session](r, r.Typed("List"))[2].Parent, s.ID)
		stop()
		sessions(1)
	}
	s.Submit("go", spawn("", "a"))
	sessions(2)
	s.Do("KillSession")
	sessions(0)
}

func TestSubagentsAreBounded(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Model.Answer(func(req Request) Reply {
		if req.Last().Role == "tool" {
			return Say(req.Last().Content)
		}
		return spawn("", "deeper")
	})
	s := r.Session()
	Has(t, s.Ask("go").Answer, "2 levels deep, which is the limit")

	r.Model.Answer(func(req Request) Reply {
		if req.Messages[0].Content == "wide" && len(req.Messages) < 5 {
			return spawn("", strings.Fields(strings.Repeat("leaf ", 9))...)
		}
		return Say("ok")
	})
	s = r.Session()
	s.Ask("wide")
	Has(t, s.Chat(), ":: stopped a subagent: a turn can start 16 subagents")
}
