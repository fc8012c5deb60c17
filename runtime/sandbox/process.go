package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Command is a program to run in a Box.
type Command struct {
	Argv   []string
	Env    map[string]string // over the Box's own
	Stdin  io.Reader         // nil is an empty input
	Stdout io.Writer
	Stderr io.Writer // nil is the same pipe as Stdout
	// Tracked makes sure that HostPID works, however soon the command exits.
	Tracked bool
}

// A Process is a command that was started.
type Process struct {
	box     *Box
	conn    *conn
	pid     int // inside the sandbox
	hostPID int
	done    chan struct{}
	exit    int
	err     error
}

// Start starts a command, in a process group of its own.
func (b *Box) Start(cmd Command) (*Process, error) {
	var stdio pipes
	defer stdio.closeTheirs()
	if err := errors.Join(stdio.input(cmd.Stdin), stdio.output(cmd.Stdout), stdio.output(cmd.Stderr)); err != nil {
		return nil, err
	}
	env := maps.Clone(b.env)
	maps.Copy(env, cmd.Env)
	env["PWD"] = b.Dir
	req := request{Argv: cmd.Argv, Dir: b.Dir, Hold: cmd.Tracked}
	for name, value := range env {
		req.Env = append(req.Env, name+"="+value)
	}
	c, err := b.dial(req, stdio.theirs...)
	if err != nil {
		return nil, err
	}
	started, err := c.receive()
	if err != nil {
		c.Close()
		return nil, err
	}
	p := &Process{box: b, conn: c, pid: started.PID, done: make(chan struct{})}
	if cmd.Tracked {
		p.hostPID = p.HostPID()
		p.Signal(0)
	}
	go func() {
		defer close(p.done)
		defer c.Close()
		resp, err := c.receive()
		if p.exit, p.err = resp.Exit, err; err != nil {
			p.exit = 128 + int(syscall.SIGKILL)
		}
		stdio.drain()
	}()
	return p, nil
}

// Run runs a command to its end, and kills it if ctx ends first.
func (b *Box) Run(ctx context.Context, cmd Command) (exit int, err error) {
	p, err := b.Start(cmd)
	if err != nil {
		return 0, err
	}
	select {
	case <-p.done:
		return p.Wait()
	case <-ctx.Done():
		p.Kill()
		return 0, context.Cause(ctx)
	}
}

// Done is closed when the command has exited and its output has been written.
// Children that it left behind live on, and what they write is dropped.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns the exit code, which is 128+N after signal N.
func (p *Process) Wait() (int, error) {
	<-p.done
	return p.exit, p.err
}

// Signal sends a signal to the command's process group.
func (p *Process) Signal(sig syscall.Signal) { _ = p.conn.out.Encode(request{Signal: sig}) }

// Kill kills the process group, and waits for the output so far.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	// A process stuck in the kernel must not hold up an interrupt.
	giveUp := time.AfterFunc(50*time.Millisecond, func() { p.conn.Close() })
	defer giveUp.Stop()
	<-p.done
}

// HostPID returns the pid that the host's ps shows, or 0 if the process is gone.
func (p *Process) HostPID() int {
	if p.hostPID != 0 {
		return p.hostPID
	}
	for _, child := range children(p.box.helper) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", child))
		for line := range strings.Lines(string(status)) {
			if strings.HasPrefix(line, "NSpid:") && strings.HasSuffix(line, "\t"+strconv.Itoa(p.pid)+"\n") {
				return child
			}
		}
	}
	return 0
}

// pipes are the standard files of one command.
type pipes struct {
	theirs  []int
	outputs []*outputPipe
}

type outputPipe struct {
	*os.File
	drained chan struct{}
}

// pipe keeps one end of a new pipe for the command, and returns the other.
func (s *pipes) pipe(theirEnd int) (*os.File, error) {
	var fds [2]int
	if err := syscall.Pipe2(fds[:], syscall.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	s.theirs = append(s.theirs, fds[theirEnd])
	err := syscall.SetNonblock(fds[1-theirEnd], true)
	return os.NewFile(uintptr(fds[1-theirEnd]), "pipe"), err
}

func (s *pipes) input(r io.Reader) error {
	w, err := s.pipe(0)
	if err != nil || r == nil {
		w.Close()
		return err
	}
	go func() {
		defer w.Close()
		_, _ = io.Copy(w, r)
	}()
	return nil
}

func (s *pipes) output(w io.Writer) error {
	if w == nil && len(s.outputs) > 0 {
		fd, err := unix.FcntlInt(uintptr(s.theirs[len(s.theirs)-1]), unix.F_DUPFD_CLOEXEC, 0)
		s.theirs = append(s.theirs, fd)
		return err
	}
	r, err := s.pipe(1)
	if err != nil {
		return err
	}
	p := &outputPipe{r, make(chan struct{})}
	s.outputs = append(s.outputs, p)
	go p.copyTo(cmp.Or(w, io.Discard))
	return nil
}

func (p *outputPipe) copyTo(w io.Writer) {
	defer p.Close()
	_, err := io.Copy(w, p.File)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		close(p.drained)
		return
	}
	// The command has exited, but a child may hold the pipe. Take what is in it
	// now, and then keep it open so that the child does not die of SIGPIPE.
	_ = p.SetReadDeadline(time.Time{})
	waiting := 0
	if raw, err := p.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { waiting, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	_, _ = io.CopyN(w, p.File, int64(waiting))
	close(p.drained)
	_, _ = io.Copy(io.Discard, p.File)
}

func (s *pipes) drain() {
	for _, p := range s.outputs {
		_ = p.SetReadDeadline(time.Unix(1, 0))
		<-p.drained
	}
}

func (s *pipes) closeTheirs() {
	for _, fd := range s.theirs {
		syscall.Close(fd)
	}
}
