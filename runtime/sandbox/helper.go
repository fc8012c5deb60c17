package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"
)

// A Handler does a job inside the sandbox.
type Handler func(ctx context.Context, job json.RawMessage) (any, error)

// IsHelper reports whether this process was started as a Box's helper. Any
// program that starts a Box must check first, and if so call Serve.
func IsHelper() bool { return len(os.Args) > 1 && os.Args[1] == helperFlag }

// Serve does the helper's work, and exits.
func Serve(handle Handler) {
	h := &helper{handle: handle, waiting: map[int]chan int{}}
	if err := h.serve(slices.Contains(os.Args, scopeFlag)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	syscall.Exit(0)
}

type helper struct {
	handle  Handler
	control *net.UnixConn

	mu      sync.Mutex // held to start, reap or signal, so that a pid is never stale
	waiting map[int]chan int
}

func (h *helper) serve(scoped bool) (err error) {
	if h.control, err = unixConn(os.NewFile(controlFD, "control")); err != nil {
		return err
	}
	// Commands must not inherit what bubblewrap was handed, nor look inside the helper.
	_ = unix.CloseRange(controlFD, ^uint(0)>>32, unix.CLOSE_RANGE_CLOEXEC)
	if err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)); err != nil {
		return err
	}
	if scoped { // the host's network has abstract sockets on it, X11's among them
		if err := landlock.V6.BestEffort().RestrictScoped(); err != nil {
			return err
		}
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			h.reap()
		}
	}()
	defer h.killAll()
	if _, err := h.control.Write([]byte{0}); err != nil {
		return err
	}
	for data, oob := make([]byte, 1), make([]byte, syscall.CmsgSpace(4*4)); ; {
		n, oobn, _, _, err := h.control.ReadMsgUnix(data, oob)
		if err != nil || n == 0 {
			return nil //nolint:nilerr // the daemon has let go, or died
		}
		messages, err := syscall.ParseSocketControlMessage(oob[:oobn])
		if err != nil || len(messages) == 0 {
			continue
		}
		if fds, err := syscall.ParseUnixRights(&messages[0]); err == nil && len(fds) > 0 {
			go h.call(os.NewFile(uintptr(fds[0]), "call"), fds[1:])
		}
	}
}

func (h *helper) call(conn *os.File, stdio []int) {
	defer conn.Close()
	in, out := json.NewDecoder(conn), json.NewEncoder(conn)
	var req request
	if in.Decode(&req) != nil || req.Job == nil {
		h.run(req, stdio, in, out)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_ = in.Decode(new(request))
		cancel()
	}()
	var resp response
	result, err := h.handle(ctx, req.Job)
	if err == nil {
		resp.Result, err = json.Marshal(result)
	}
	if err != nil {
		resp.Error = err.Error()
	}
	_ = out.Encode(resp)
}

// run starts a command in a session of its own, and passes signals on to it
// until it exits or the daemon hangs up, which kills it.
func (h *helper) run(req request, stdio []int, in *json.Decoder, out *json.Encoder) {
	h.mu.Lock()
	pid, err := start(req, stdio)
	if err != nil {
		h.mu.Unlock()
		_ = out.Encode(response{Error: err.Error()})
		return
	}
	exit := make(chan int, 1)
	h.waiting[pid] = exit
	if _ = out.Encode(response{PID: pid}); req.Hold {
		_ = in.Decode(new(request))
	}
	h.mu.Unlock()
	go func() {
		for open := true; open; {
			var next request
			if open = in.Decode(&next) == nil; !open {
				next.Signal = syscall.SIGKILL
			}
			h.mu.Lock()
			if h.waiting[pid] == exit {
				_ = syscall.Kill(-pid, next.Signal)
			}
			h.mu.Unlock()
		}
	}()
	_ = out.Encode(response{Exit: <-exit})
}

func start(req request, stdio []int) (int, error) {
	attr := &syscall.ProcAttr{Dir: req.Dir, Env: req.Env, Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, fd := range stdio {
		defer syscall.Close(fd)
		attr.Files = append(attr.Files, uintptr(fd))
	}
	if len(req.Argv) == 0 {
		return 0, errors.New("no command")
	}
	program, err := lookPath(req.Argv[0], req.Env)
	if err != nil {
		return 0, err
	}
	pid, err := syscall.ForkExec(program, req.Argv, attr)
	if errors.Is(err, syscall.ENOEXEC) { // a script with no #! line
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", program}, req.Argv[1:]...), attr)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot run %s in %s: %w", program, req.Dir, err)
	}
	return pid, nil
}

// lookPath is exec.LookPath for a command's PATH instead of the helper's.
func lookPath(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, pair := range env {
		if path, ok := strings.CutPrefix(pair, "PATH="); ok {
			for dir := range strings.SplitSeq(path, ":") {
				if program := filepath.Join(dir, name); filepath.IsAbs(dir) && unix.Access(program, unix.X_OK) == nil {
					return program, nil
				}
			}
		}
	}
	return "", fmt.Errorf("%s is not installed, or not on PATH", name)
}

// reap collects every child that has ended, the adopted ones too.
func (h *helper) reap() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for adopted := false; ; {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			if adopted && errors.Is(err, syscall.ECHILD) {
				_, _ = h.control.Write([]byte{0})
			}
			return
		}
		switch exit := h.waiting[pid]; {
		case exit == nil:
			adopted = true
		case status.Signaled():
			exit <- 128 + int(status.Signal())
		default:
			exit <- status.ExitStatus()
		}
		delete(h.waiting, pid)
	}
}

// killAll ends every descendant. Each one that dies hands its children to the helper.
func (h *helper) killAll() {
	h.mu.Lock() // for good
	for {
		for _, pid := range children(os.Getpid()) {
			_ = syscall.Kill(-pid, syscall.SIGKILL)
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		if _, err := syscall.Wait4(-1, nil, 0, nil); errors.Is(err, syscall.ECHILD) {
			return
		}
	}
}
