package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/project"
)

// A Box is a running sandbox.
type Box struct {
	Dir     string // where commands start
	Tmp     string // the session's temporary directory, as commands see it
	HostTmp string // the same directory, as the daemon sees it

	volumes Volumes
	table   *Table // nil if unconfined
	env     map[string]string
	control *net.UnixConn
	cmd     *exec.Cmd
	helper  int           // its pid
	ended   chan struct{} // closed when the helper has gone
}

// quietEnv keeps programs from waiting for a person.
var quietEnv = [...][2]string{
	{"TERM", "dumb"}, {"PAGER", "cat"}, {"GIT_PAGER", "cat"}, {"GIT_EDITOR", "true"}, {"GIT_TERMINAL_PROMPT", "0"}, {"NO_COLOR", "1"},
}

// Start builds a Box. It calls quiet whenever the last process that outlived
// its command has ended.
func Start(ctx context.Context, cfg *config.Config, spec Spec, quiet func()) (*Box, error) {
	b := &Box{Dir: cmp.Or(spec.Cwd, spec.Dir), volumes: spec.Volumes, Tmp: "/tmp", HostTmp: TmpDir(cfg.Paths, spec.Session), ended: make(chan struct{})}
	ours, theirs, err := socketPair(syscall.SOCK_SEQPACKET)
	if err != nil {
		return nil, fault.Sandbox.Wrap(err)
	}
	defer ours.Close()
	l := &launch{files: []*os.File{theirs}}
	defer l.close()
	if spec.Unconfined {
		b.Tmp, b.env = b.HostTmp, cfg.PublicEnv()
		maps.Copy(b.env, spec.Env)
		l.add("/proc/self/exe", helperFlag)
		err = os.MkdirAll(b.HostTmp, 0o700)
	} else {
		if b.table, err = Plan(cfg, spec); err != nil {
			return nil, err
		}
		b.env = b.table.Env
		err = l.bwrap(b.table, spec)
	}
	if err == nil {
		b.control, err = unixConn(ours)
	}
	if err == nil {
		err = b.launch(ctx, l)
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), cannotStart(err.Error()))
	}
	for _, pair := range quietEnv {
		b.env[pair[0]] = pair[1]
	}
	if b.helper = b.cmd.Process.Pid; !spec.Unconfined {
		b.helper = cmp.Or(append(children(b.helper), b.helper)...)
	}
	go func() {
		defer close(b.ended)
		for b.heard() {
			go quiet()
		}
		_ = b.cmd.Wait()
	}()
	return b, nil
}

// launch starts the helper and waits until it is ready.
func (b *Box) launch(ctx context.Context, l *launch) error {
	complaint := NewOutput(4 << 10)
	b.cmd = &exec.Cmd{
		Path: l.args[0], Args: l.args, Env: []string{}, Dir: "/", ExtraFiles: l.files, Stderr: complaint,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, WaitDelay: time.Second,
	}
	err := b.cmd.Start()
	l.close()
	if err == nil {
		stop := context.AfterFunc(ctx, func() { b.control.Close() })
		if ready := b.heard(); stop() && ready {
			return nil
		}
		if ctx.Err() != nil {
			_ = b.cmd.Process.Kill()
		}
		_ = b.cmd.Wait()
		err = errors.New(cmp.Or(complaint.String(), "its helper exited"))
	}
	b.control.Close()
	return err
}

func (b *Box) heard() bool {
	n, err := b.control.Read(make([]byte, 1))
	return err == nil && n > 0
}

// Close ends the sandbox and every process in it, and waits for that.
func (b *Box) Close() {
	_ = b.control.CloseWrite()
	deadline := time.AfterFunc(2*time.Second, func() {
		_ = b.cmd.Process.Kill()
		b.control.Close()
	})
	defer deadline.Stop()
	<-b.ended
	b.control.Close()
}

// usable reports whether the helper is alive and its table still right.
func (b *Box) usable() bool {
	select {
	case <-b.ended:
		return false
	default:
		return b.table == nil || !b.table.Stale()
	}
}

// Home is the home directory, as commands see it.
func (b *Box) Home() string { return b.env["HOME"] }

// CheckWrite refuses a path in the cache that stands in for the home directory.
// A write there would succeed, and the user would never see the file.
func (b *Box) CheckWrite(path string) error {
	if b.table == nil {
		return nil
	}
	if m := b.table.At(path); m.Kind == Private && m.Path != "/tmp" && project.Within(m.Path, b.Home()) {
		return fmt.Errorf("%s was not written: the sandbox has only a cache in place of the user's home; write in %s or /tmp", path, b.Dir)
	}
	return nil
}

// Explain adds the sandbox's reason, if it had one, to an error about path.
func (b *Box) Explain(path string, err error) error {
	if err == nil || b.table == nil {
		return err
	}
	says := func(errno syscall.Errno) bool { return strings.Contains(err.Error(), errno.Error()) }
	switch m := b.table.At(path); {
	case says(syscall.EDQUOT) || says(syscall.EROFS) && b.volumes.Info != "":
		return b.volumes.explain(path, err)
	case m.Kind == Denied:
		return fmt.Errorf("%w; the sandbox keeps files of secrets from agents", err)
	case says(syscall.EROFS) && b.table.At(b.Dir).Kind != Writable:
		return fmt.Errorf("%w; here you can only write to /tmp", err)
	case says(syscall.EROFS):
		return fmt.Errorf("%w; the sandbox lets you write to /tmp and %s, apart from .git", err, b.Dir)
	case says(syscall.ENOENT) && !b.table.showsHost(path) && !project.Within(path, b.Tmp) && b.volumes.Info == "":
		return fmt.Errorf("%w; the sandbox shows only the project and the system's directories", err)
	}
	return err
}

// A conn is the socket of one call.
type conn struct {
	*os.File
	in  *json.Decoder
	out *json.Encoder
}

var errGone = fault.Sandbox.Errorf("the sandbox ended unexpectedly; the next command starts a new one")

func (b *Box) dial(req request, stdio ...int) (*conn, error) {
	ours, theirs, err := socketPair(syscall.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	raw, err := theirs.SyscallConn()
	if err != nil {
		return nil, err
	}
	_ = raw.Control(func(fd uintptr) {
		_, _, err = b.control.WriteMsgUnix([]byte{0}, syscall.UnixRights(append([]int{int(fd)}, stdio...)...), nil)
	})
	theirs.Close()
	// The helper shares a sandbox with what it runs, so its replies are bounded.
	c := &conn{ours, json.NewDecoder(io.LimitReader(ours, limit.EditedFile)), json.NewEncoder(ours)}
	if err != nil || c.out.Encode(req) != nil {
		c.Close()
		return nil, errGone
	}
	return c, nil
}

func (c *conn) receive() (response, error) {
	var resp response
	if c.in.Decode(&resp) != nil {
		return resp, errGone
	}
	if resp.Error != "" {
		return resp, errors.New(resp.Error)
	}
	return resp, nil
}

// Do has the helper's Handler do a job, and decodes its result into result.
func (b *Box) Do(ctx context.Context, job, result any) error {
	data, err := json.Marshal(job)
	if err != nil {
		return err
	}
	c, err := b.dial(request{Job: data})
	if err != nil {
		return err
	}
	defer c.Close()
	defer context.AfterFunc(ctx, func() { c.Close() })()
	resp, err := c.receive()
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return json.Unmarshal(resp.Result, result)
}
