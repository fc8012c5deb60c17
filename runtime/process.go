package runtime

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/sandbox"
	"ollie/runtime/tool"
)

// A process is a command that a turn started. It is detached once it has a PID.
type process struct {
	tool.Process // under the session's lock
	handle       *sandbox.Process
	output       *sandbox.Output
	freed        chan struct{} // closed when it is detached
}

// Exec implements tool.Host.
func (t *turn) Exec(ctx context.Context, job tool.Job) (tool.Exit, error) {
	p := &process{Process: tool.Process{Command: job.Label, Started: time.Now(), Running: true}, output: job.Box.SavedOutput(), freed: make(chan struct{})}
	cmd := sandbox.Command{Argv: job.Argv, Env: t.Env(), Stdin: job.Stdin, Stdout: p.output, Tracked: job.Background}
	if job.Stdout != nil {
		cmd.Stdout, cmd.Stderr = job.Stdout, p.output
	}
	if job.Elevation == tool.Full {
		script := filepath.Join(t.rig.cfg.Paths.Config, "scripts", "x", "elevate")
		if _, err := os.Stat(script); err == nil {
			cmd.Argv = []string{script, job.Label}
		}
	}
	var err error
	if job.Background {
		err = t.use(t.makeRoom)
	}
	if err == nil {
		p.handle, err = job.Box.Start(cmd)
	}
	if err != nil {
		return tool.Exit{}, err
	}
	t.mu.Lock()
	if t.running = append(t.running, p); job.Background {
		t.detach(p)
	}
	t.mu.Unlock()

	deadline := time.NewTimer(job.Timeout)
	defer deadline.Stop()
	select {
	case <-p.handle.Done():
	case <-p.freed:
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-deadline.C:
		err = fmt.Errorf("timed out after %s; give a longer timeout, or run it in the background", job.Timeout)
	}
	t.mu.Lock()
	t.running = slices.DeleteFunc(t.running, func(q *process) bool { return q == p })
	pid := p.PID
	t.mu.Unlock()
	if pid != 0 {
		return tool.Exit{Output: p.output.String(), Detached: pid}, nil
	}
	exit := tool.Exit{}
	if err != nil {
		p.handle.Kill()
	} else {
		exit.Code, err = p.handle.Wait()
	}
	p.output.Close(0)
	exit.Output = p.output.String()
	return exit, err
}

// makeRoom forgets the oldest finished process if the list is full.
func (s *Session) makeRoom() error {
	if len(s.processes) < limit.Processes {
		return nil
	}
	oldest := slices.IndexFunc(s.processes, func(p *process) bool { return !p.Running })
	if oldest < 0 {
		return fault.Limit.Errorf("the session has %d detached processes running, which is the limit; stop one", limit.Processes)
	}
	s.processes = slices.Delete(s.processes, oldest, oldest+1)
	return nil
}

// detach frees the turn from p, unless p has just exited.
func (s *Session) detach(p *process) bool {
	if p.PID = p.handle.HostPID(); p.PID == 0 {
		return false
	}
	p.output.Close(limit.ProcessOutput)
	s.processes = append(slices.DeleteFunc(s.processes, func(old *process) bool { return old.PID == p.PID }), p)
	close(p.freed)
	s.emit(Event{Kind: ProcessDetached, Process: p.Process})
	s.chores.Go(func() {
		exit, _ := p.handle.Wait()
		s.mu.Lock()
		defer s.mu.Unlock()
		if p.Running, p.Exit = false, exit; s.gone == nil {
			s.emit(Event{Kind: ProcessExited, Process: p.Process})
			s.restLater()
		}
	})
	return true
}

// Detach lets the turn go on without the command that it waits for, and
// reports whether there was one.
func (s *Session) Detach() (detached bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn == nil {
		return false, s.alive()
	}
	for _, p := range s.turn.running {
		if p.PID != 0 {
			continue
		}
		if err := s.makeRoom(); err != nil {
			return detached, err
		}
		detached = s.detach(p) || detached
	}
	return detached, nil
}

// Processes lists the detached processes, oldest first.
func (s *Session) Processes() []tool.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	var list []tool.Process
	for _, p := range s.processes {
		list = append(list, p.Process)
	}
	return list
}

// withProcess takes mu, and calls f with one of the session's detached processes.
func (s *Session) withProcess(pid int, f func(*process) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.processes, func(p *process) bool { return p.PID == pid }); i >= 0 {
		return f(s.processes[i])
	}
	return fault.NotFound.Errorf("process %d not found among this session's detached processes", pid)
}

// ProcessOutput returns the start and the end of what a detached process wrote.
func (s *Session) ProcessOutput(pid int) (output string, err error) {
	cfg, _ := s.m.Config.Load()
	err = s.withProcess(pid, func(p *process) error {
		output = s.m.Backends.Redact(cfg, p.output.String())
		return nil
	})
	return output, err
}

// Signal sends TERM, SIGTERM, 15 or the like to a detached process and its
// group. It reports whether the process was still running.
func (s *Session) Signal(pid int, name string) (running bool, err error) {
	signal := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(name), "SIG"))
	if n, err := strconv.Atoi(name); err == nil && n > 0 && n <= 64 {
		signal = syscall.Signal(n)
	}
	if signal == 0 {
		return false, fault.Invalid.Errorf("invalid signal %.40q: give a name or a number, such as TERM, SIGTERM or 15", name)
	}
	err = s.withProcess(pid, func(p *process) error {
		if running = p.Running; running {
			p.handle.Signal(signal)
		}
		return nil
	})
	return running, err
}

// Dismiss takes a process that has exited off the list.
func (s *Session) Dismiss(pid int) error {
	return s.withProcess(pid, func(p *process) error {
		if p.Running {
			return fault.Busy.Errorf("process %d is still running; signal it first", pid)
		}
		s.processes = slices.DeleteFunc(s.processes, func(q *process) bool { return q == p })
		s.emit(Event{Kind: Changed, Text: "processes"})
		return nil
	})
}
