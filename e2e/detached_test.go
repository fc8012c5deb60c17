package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "ollie/e2e/rig"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
)

// detached returns the fields of the newest detached process, and its pid.
func detached(r *Rig, s *Session) (fields []string, pid int32) {
	rows := Get[[]string](r, s.Call("ListDetached"))
	fields = strings.Split(rows[len(rows)-1], "\t")
	n, err := strconv.Atoi(fields[0])
	Must(r.TB, err)
	return fields, int32(n)
}

func TestDetach(t *testing.T) {
	t.Parallel()
	r := New(t)
	signals, s := r.Listen(), r.Session()
	Equal(t, s.Do("DetachProcess"), false)
	s.Submit("serve", Use("shell", "command", "echo before\n\ttouch up; until [ -e more ]; do sleep 0.01; done; echo after; sleep 500; :"))
	r.Until("it runs", func() bool { return r.Sh("ls") == "up\n" })
	Equal(t, s.Do("DetachProcess"), true)
	Equal(t, signals.Body("ProcessDetached"), []any{s.ID})
	s.Await("idle")

	fields, pid := detached(r, s)
	Has(t, r.Model.Last().Last().Content, "in the background as pid "+fields[0])
	Has(t, r.Read(fmt.Sprintf("/proc/%d/cmdline", pid)), "echo before")
	Has(t, fields[1], "echo before touch up;")
	_, err := time.Parse(time.RFC3339, fields[2])
	Must(t, err)
	Equal(t, fields[3:], []string{"running"})
	r.Write("more", "")
	r.Until("it goes on", func() bool { return s.Get("GetDetachedOutput", pid) == "before\nafter\n" })

	Fails(t, s.Call("DismissDetached", pid).Err, fault.Busy)
	Fails(t, s.Call("SignalDetached", pid, "NOPE").Err, fault.Invalid)
	Fails(t, r.Session().Call("SignalDetached", pid, "KILL").Err, fault.NotFound)
	Fails(t, s.Call("SignalDetached", int32(r.Daemon.Process.Pid), "KILL").Err, fault.NotFound)
	Equal(t, s.Do("SignalDetached", pid, "SIGTERM"), true)
	Equal(t, signals.Body("ProcessExited"), []any{s.ID, pid, int32(143)})
	fields, _ = detached(r, s)
	Equal(t, fields[3], "exited(143)")
	Equal(t, s.Do("SignalDetached", pid, "15"), false)
	s.Do("DismissDetached", pid)
	Equal(t, len(Get[[]string](r, s.Call("ListDetached"))), 0)
}

func TestBackground(t *testing.T) {
	t.Parallel()
	r := New(t)
	signals, s := r.Listen(), r.Session()
	s.Tool("shell", "command", "exit 3", "background", true)
	_, pid := detached(r, s)
	Equal(t, signals.Body("ProcessExited"), []any{s.ID, pid, int32(3)})

	s.Tool("shell", "command", "echo first; seq 2000000; echo last; sleep 500", "background", true)
	Has(t, strings.Join(r.Model.Last().Tools, " "), "process")
	_, pid = detached(r, s)
	r.Until("it has written it all", func() bool { return strings.HasSuffix(s.Get("GetDetachedOutput", pid), "last\n") })
	Equal(t, len(s.Get("GetDetachedOutput", pid)) < limit.ProcessOutput+200, true)
	Has(t, s.Tool("process", "action", "output", "pid", pid), "[running]\nfirst", "left out", "last")
	Has(t, s.Tool("process"), "exited(3) exit 3", "running echo first")
	Has(t, r.Sh("ollie ctl "+s.ID+" ps"), fmt.Sprint(pid), "running")
	s.Tool("process", "action", "stop", "pid", pid)
	Equal(t, signals.Body("ProcessExited")[2], any(int32(143)))
}

// running counts the live processes whose first argument is name.
func running(name string) (count int) {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range commands {
		if data, _ := os.ReadFile(file); strings.HasPrefix(string(data), name+"\x00") {
			count++
		}
	}
	return count
}

func TestNoOrphans(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {"-yolo"}} {
		r := New(t, flags...)
		name := filepath.Base(r.Root)
		for _, end := range []func(*Session){func(s *Session) { s.Do("KillSession") }, func(*Session) { r.Crash(flags...) }} {
			s, sleep := r.Session(), "exec -a "+name+" sleep 500"
			s.Tool("shell", "command", sleep, "background", true)
			s.Shell("(" + sleep + ") & setsid -f bash -c \"trap '' TERM HUP; " + sleep + "\"")
			s.Do("SetConfig", "cwd", r.Home) // the old sandbox lives while its processes do
			s.Submit("more", Use("shell", "command", sleep))
			r.Until("all four run", func() bool { return running(name) == 4 })
			end(s)
			r.Until("none is left", func() bool { return running(name) == 0 })
		}
	}
}
