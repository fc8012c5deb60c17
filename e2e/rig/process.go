package rig

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"ollie/runtime/sandbox"
	"ollie/runtime/text"
)

// A Process is a program that the rig started, and stops when the test ends.
type Process struct {
	*exec.Cmd
	Done   chan struct{}
	tb     testing.TB
	output *sandbox.Output
	dump   string
}

// Spawn starts cmd. The test fails if it reports a data race or a panic.
func (r *Rig) Spawn(cmd *exec.Cmd) *Process {
	r.TB.Helper()
	p := &Process{Cmd: cmd, Done: make(chan struct{}), tb: r.TB, output: sandbox.NewOutput(256 << 10)}
	if cmd.Stdout == nil {
		cmd.Stdout = p.output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = p.output
	}
	Must(r.TB, cmd.Start())
	go func() {
		defer close(p.Done)
		_ = cmd.Wait()
	}()
	r.TB.Cleanup(func() {
		p.Stop(syscall.SIGTERM)
		if out := strings.TrimSuffix(p.Output(), p.dump); strings.Contains(out, "DATA RACE") || strings.Contains(out, "\ngoroutine ") {
			r.TB.Errorf("%s crashed:\n%s", cmd.Path, out)
		} else if r.TB.Failed() && out != "" {
			r.TB.Logf("%s wrote:\n%s", cmd.Path, text.Tail(out, 4<<10))
		}
	})
	return p
}

// Output returns what the process has written to the streams that the test left unset.
func (p *Process) Output() string { return p.output.String() }

// Wait waits until the process has exited.
func (p *Process) Wait() {
	select {
	case <-p.Done:
	case <-time.After(2 * Patience):
		p.tb.Errorf("%s did not exit", p.Cmd)
		_ = p.Process.Signal(syscall.SIGABRT) // a Go program says where it is stuck
		<-p.Done
	}
}

// Stop signals the process, and waits.
func (p *Process) Stop(signal syscall.Signal) {
	_ = p.Process.Signal(signal)
	p.Wait()
}

// Dump ends a Go program, and returns the stacks of its goroutines.
func (p *Process) Dump() string {
	p.Stop(syscall.SIGQUIT)
	_, p.dump, _ = strings.Cut(p.Output(), "SIGQUIT")
	return p.dump
}

// Alive reports whether a process exists and is not a zombie.
func Alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}
