//go:build bench

package bench

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "ollie/e2e/rig"
)

// instant answers at once. A prompt of "stream N" gets N chunks, and "command"
// gets a call of whichever shell tool is on offer.
func instant(req Request) Reply {
	last := req.Last()
	if count, ok := strings.CutPrefix(last.Content, "stream "); ok {
		n, _ := strconv.Atoi(count)
		return chunks(n)
	}
	switch {
	case last.Role == "tool":
		return Say(map[bool]string{true: "ok", false: last.Content}[strings.Contains(last.Content, "42")])
	case last.Content != "command":
		return Say("ok")
	case slices.Contains(req.Tools, "exec_command"):
		return Use("exec_command", "cmd", "echo $((6 * 7))", "login", false)
	case slices.Contains(req.Tools, "bash"):
		return Use("bash", "command", "echo $((6 * 7))", "description", "multiply")
	}
	return Use("shell", "command", "echo $((6 * 7))")
}

// resident returns the memory of a process and its descendants.
func resident(r *Rig, pid string) (total megabytes) {
	_, rest, _ := strings.Cut(r.Read("/proc/"+pid+"/status"), "VmRSS:")
	if _, err := fmt.Sscan(rest, &total); err != nil {
		return 0
	}
	total /= 1024
	for child := range strings.FieldsSeq(r.Sh("cat /proc/" + pid + "/task/*/children 2>/dev/null || true")) {
		total += resident(r, child)
	}
	return total
}

type figures struct {
	start, startStored, turn, command, stream, many time.Duration
	idle, loaded                                    megabytes
}

func measure(t *testing.T, open func(*Rig) agent) (f figures) {
	r := Prepare(t)
	r.Model.Forget()
	r.Model.Answer(instant)
	a := open(r)
	f.start = medians(7, restart(a))[0]

	p, _ := a.start()
	pid := p.Process.Pid
	ask := func(session, prompt, want string) {
		if got := a.turn(session, prompt); strings.TrimSpace(got) != strings.TrimSpace(want) {
			t.Errorf("%T answered %q with %.500q", a, prompt, got)
		}
	}
	time.Sleep(2 * time.Second)
	f.idle = resident(r, strconv.Itoa(pid))
	var sessions []string
	for i := range 100 {
		if sessions = append(sessions, a.session()); sessions[i] == "" {
			t.Fatalf("%T made no session", a)
		}
		ask(sessions[i], "hello", "ok")
	}
	time.Sleep(2 * time.Second)
	f.loaded = resident(r, strconv.Itoa(pid))

	f.turn = medians(31, timed(func() { ask(sessions[0], "hello", "ok") }))[0]
	f.command = medians(31, timed(func() { ask(sessions[1], "command", "ok") }))[0]
	next := 50
	f.stream = medians(5, costing(pid, func() {
		next++
		ask(sessions[next], "stream 20000", strings.Repeat("word ", 20_000))
	}))[0]
	f.many = medians(3, costing(pid, func() {
		var all sync.WaitGroup
		for _, session := range sessions[:50] {
			all.Go(func() { ask(session, "stream 500", strings.Repeat("word ", 500)) })
		}
		all.Wait()
	}))[0]

	if _, ours := a.(ollie); ours {
		for range 900 {
			ask(a.session(), "hello", "ok")
		}
		p.Stop(syscall.SIGTERM)
		f.startStored = medians(7, restart(a))[0]
	}
	p.Stop(syscall.SIGTERM)
	return f
}

// TestField runs the same work on ollie and on whichever peers are installed.
func TestField(t *testing.T) {
	t.Setenv("TMPDIR", "/var/tmp") // codex will not set itself up in a home under /tmp
	ours := measure(t, func(r *Rig) agent { return ollie{r} })
	floors(t, ours)
	for _, peer := range []struct {
		name, program string
		open          func(*Rig, string) agent
		goals         float64 // 1 where they apply
	}{
		{"codex", installed("@openai/codex-linux-*/vendor/*/bin/codex"), newCodex, 1},
		{"opencode", installed("opencode-linux-*[0-9]/bin/opencode"), newOpencode, 0},
	} {
		if peer.program == "" {
			rows = append(rows, peer.name+" is not installed; `make bench-peers` installs it")
			continue
		}
		theirs := measure(t, func(r *Rig) agent { return peer.open(r, peer.program) })
		report(t, "start to first reply", ours.start, peer.name, theirs.start, peer.goals/5)
		report(t, "the same, with 1,000 stored sessions", ours.startStored, peer.name+" with none", theirs.start, peer.goals/2)
		report(t, "memory, idle", ours.idle, peer.name, theirs.idle, peer.goals/4)
		report(t, "memory after 100 sessions", ours.loaded, peer.name, theirs.loaded, peer.goals/8)
		report(t, "a short turn", ours.turn, peer.name, theirs.turn, peer.goals/20)
		report(t, "a command, with its model round trip", ours.command, peer.name, theirs.command, peer.goals/15)
		report(t, "20,000 chunks, CPU", ours.stream, peer.name, theirs.stream, peer.goals/30)
		report(t, "50 sessions x 500 chunks, CPU", ours.many, peer.name, theirs.many, peer.goals/65)
	}
}

// floors sets ollie beside the work that no daemon can avoid.
func floors(t *testing.T, ours figures) {
	r := New(t)
	r.Model.Forget()
	m := medians(101,
		timed(func() {
			Must(t, r.Bus.Conn.Object("org.ollie.SessionManager", "/").Call("org.freedesktop.DBus.Peer.Ping", 0).Err)
		}),
		timed(func() {
			resp, err := http.Post(r.Model.URL+"/v1/chat/completions", "application/json", strings.NewReader(`{"messages":[{"role":"user","content":"hello"}]}`))
			Must(t, err)
			defer resp.Body.Close()
			_, _ = io.Copy(io.Discard, resp.Body)
		}),
		timed(func() { r.Run("", "/bin/bash", "-c", "echo $((6 * 7))") }))
	report(t, "a short turn", ours.turn, "a bus ping and a bare request", m[0]+m[1], 0)
	report(t, "a command, with its model round trip", ours.command, "a ping, two requests and bash", m[0]+2*m[1]+m[2], 0)
	report(t, "start to first reply", ours.start, "starting bash", m[2], 0)
}
