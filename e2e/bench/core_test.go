//go:build bench

package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sashabaranov/go-openai"

	. "ollie/e2e/rig"
	"ollie/runtime/config"
	"ollie/runtime/sandbox"
)

func chunks(n int) Reply { return Say(slices.Repeat([]string{"word "}, n)...) }

// bareRecv is a program that only reads a stream with go-openai, and prints
// the processor time that this took.
func bareRecv(url string) {
	cfg := openai.DefaultConfig("")
	cfg.BaseURL = url + "/v1"
	before := cpu(os.Getpid())
	stream, err := openai.NewClientWithConfig(cfg).CreateChatCompletionStream(context.Background(),
		openai.ChatCompletionRequest{Model: "small", Messages: []openai.ChatCompletionMessage{{Role: "user", Content: "go"}}})
	for err == nil {
		_, err = stream.Recv()
	}
	if !errors.Is(err, io.EOF) {
		panic(err)
	}
	fmt.Print(cpu(os.Getpid()) - before)
}

func TestStream(t *testing.T) {
	r := New(t)
	r.Model.Answer(func(Request) Reply { return chunks(20_000) })
	bare := func() time.Duration {
		took, err := time.ParseDuration(r.Run("", "/proc/"+fmt.Sprint(os.Getpid())+"/exe", bareRecvFlag, r.Model.URL).Out)
		Must(t, err)
		return took
	}
	for _, backend := range []string{"openai", "anthropic", "ollama"} {
		m := medians(9, bare, costing(r.Daemon.Process.Pid, func() { Equal(t, len(r.Session("backend", backend).Ask("go").Answer), 100_000) }))
		report(t, "20,000 chunks, CPU, "+backend, m[1], "a bare go-openai Recv loop", m[0], 0.5)
	}
}

func TestCommand(t *testing.T) {
	r := New(t)
	cfg, err := config.NewSource(r.Paths(), nil).Load()
	Must(t, err)
	var boxes sandbox.Set
	defer boxes.Close()
	s := r.Session()
	m := medians(300,
		timed(func() {
			cmd := exec.Command("/bin/bash", "-c", "true")
			cmd.Env = []string{"PATH=/usr/bin:/bin"}
			Must(t, cmd.Run())
		}),
		timed(func() {
			box, err := boxes.Box(t.Context(), cfg, sandbox.Spec{Session: "s", Dir: r.Work, Env: map[string]string{"PATH": "/usr/bin:/bin"}})
			Must(t, err)
			_, err = box.Run(t.Context(), sandbox.Command{Argv: []string{"bash", "-c", "true"}, Stdout: box.SavedOutput()})
			Must(t, err)
		}))
	report(t, "a sandboxed `true`", m[1], "a bare bash -c true", m[0], 2)

	first := medians(15, timed(func() { s.Shell("true") }), timed(func() { r.Session().Shell("true") }))
	report(t, "a new session's first command, as a turn", first[1], "a later one", first[0], 0)
}

func TestInterrupt(t *testing.T) {
	r := New(t)
	s := r.Session()
	during := func(reply Reply, part string) func() time.Duration {
		return func() time.Duration {
			s.Do("ClearContext")
			before := len(s.Chat())
			s.Submit("go", reply)
			r.Until("the turn gets there", func() bool { return strings.Contains(s.Chat()[before:], part) })
			time.Sleep(10 * time.Millisecond)
			return timed(func() { s.Do("Interrupt") })()
		}
	}
	m := medians(15, during(Hang("text"), "text"), during(Use("shell", "command", "trap '' TERM; yes"), "shell"))
	report(t, "Interrupt during a stream", m[0], "the promise", 100*time.Millisecond, 1)
	report(t, "Interrupt during a command", m[1], "the promise", 100*time.Millisecond, 1)
}

func TestLongHistory(t *testing.T) {
	r := New(t)
	r.Model.Window = 10_000_000
	r.Model.Forget()
	short, long := r.Session(), r.Session()
	line := "\tif err := check(\"value\"); err != nil { return fmt.Errorf(\"step: %w\", err) }\n"
	for range 250 {
		long.Ask(strings.Repeat(line, 26), Say(strings.Repeat(line, 26)))
	}
	var history []Message
	for in := json.NewDecoder(strings.NewReader(long.Get("GetContext"))); in.More(); {
		history = append(history, Message{})
		Must(t, in.Decode(&history[len(history)-1]))
	}
	pid := r.Daemon.Process.Pid
	m := medians(41, costing(pid, func() { long.Ask("go") }), costing(pid, func() { short.Ask("go") }), func() time.Duration {
		runtime.GC()
		return timed(func() { _, _ = json.Marshal(history) })()
	})
	report(t, "a turn on 1 MB of history, CPU", m[0], "twice one json.Marshal, plus a short turn", 2*m[2]+m[1], 1)
}

// wakeUps counts the times that a process's threads have been woken.
func wakeUps(r *Rig, pid int) (count int) {
	for line := range bytes.Lines([]byte(r.Sh(fmt.Sprintf("cat /proc/%d/task/*/status", pid)))) {
		var n int
		if _, err := fmt.Sscanf(string(line), "voluntary_ctxt_switches: %d", &n); err == nil {
			count += n
		}
	}
	return count
}

func TestIdle(t *testing.T) {
	r := New(t)
	for range 20 {
		r.Session().Shell("true")
	}
	pid := r.Daemon.Process.Pid
	time.Sleep(35 * time.Second) // until the sessions have rested
	before := wakeUps(r, pid)
	time.Sleep(time.Minute)
	rows = append(rows, fmt.Sprintf("%-50s %9d", "wake-ups in an idle minute, the Go runtime's too", wakeUps(r, pid)-before))
	Equal(t, r.Sh(fmt.Sprintf("cat /proc/%d/task/*/children", pid)), "")
	r.Stop(syscall.SIGTERM)
}
