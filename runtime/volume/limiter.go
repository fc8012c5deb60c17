package volume

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"ollie/runtime/config"
	"ollie/runtime/sandbox"
)

// A limited volume is written through a FUSE mount, which needs no root. This
// same program serves it, in a process that ends with the daemon's pipe and
// takes its mount with it. For each limit that it reads from the pipe it counts
// the volume afresh and prints a line.

const limitFlag = "--volume-limit"

// recountAfter is how long a count is trusted not to have missed a change that
// the user made on the host.
const recountAfter = 10 * time.Second

// A limiter is the daemon's end of that process.
type limiter struct {
	dir string

	mu        sync.Mutex
	point     string
	cmd       *exec.Cmd // nil when it is not running
	in        io.WriteCloser
	out       *bufio.Reader
	complaint *sandbox.Output
	ended     chan struct{}
	limit     config.Size
	counted   time.Time
}

// open returns the mount point, once the limit is in force.
func (l *limiter) open(ctx context.Context, under string, limit config.Size) (string, error) {
	type opened struct {
		point string
		err   error
	}
	done := make(chan opened, 1)
	go func() { // counting a large volume must not hold up an interrupt
		l.mu.Lock()
		defer l.mu.Unlock()
		err := l.enforce(under, limit)
		done <- opened{l.point, err}
	}()
	select {
	case o := <-done:
		if o.err != nil {
			return "", fmt.Errorf("its size limit cannot be enforced: %w. That takes FUSE: install fuse3, and check that you can open /dev/fuse "+
				"and that XDG_RUNTIME_DIR is set; or else declare `size_limit: unlimited`", o.err)
		}
		return o.point, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (l *limiter) enforce(under string, limit config.Size) error {
	select {
	case <-l.ended:
		l.cmd = nil
	default:
	}
	if l.cmd == nil {
		if err := l.start(under); err != nil {
			return err
		}
	} else if limit == l.limit && time.Since(l.counted) < recountAfter {
		return nil
	}
	_, _ = fmt.Fprintln(l.in, int64(limit)) // if it has gone, the read says so
	if _, err := l.out.ReadString('\n'); err != nil {
		<-l.ended
		return errors.New(strings.Join(strings.Fields(l.complaint.String()), " "))
	}
	l.limit, l.counted = limit, time.Now()
	return nil
}

func (l *limiter) start(under string) (err error) {
	if err := os.MkdirAll(under, 0o700); err != nil {
		return err
	}
	old, _ := os.ReadDir(under)
	for _, e := range old { // of a limiter that was killed outright
		if point := filepath.Join(under, e.Name()); errors.Is(syscall.Statfs(point, new(syscall.Statfs_t)), syscall.ENOTCONN) {
			unmount(point)
		}
	}
	if under, err = filepath.EvalSymlinks(under); err != nil {
		return err
	}
	if l.point, err = os.MkdirTemp(under, ""); err != nil {
		return err
	}
	l.complaint, l.ended = sandbox.NewOutput(2<<10), make(chan struct{})
	cmd := exec.Command("/proc/self/exe", limitFlag, l.dir, l.point)
	cmd.Env, cmd.Dir, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH")}, "/", l.complaint
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var out io.Reader
	if l.in, err = cmd.StdinPipe(); err == nil {
		out, err = cmd.StdoutPipe()
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	l.cmd, l.out = cmd, bufio.NewReader(out)
	go func(ended chan struct{}) {
		defer close(ended)
		_ = cmd.Wait()
	}(l.ended)
	return nil
}

func (l *limiter) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cmd != nil {
		l.in.Close()
		<-l.ended
	}
}

// unmount detaches a mount even if it is in use, and removes its mount point.
func unmount(point string) {
	if syscall.Unmount(point, syscall.MNT_DETACH) != nil {
		_ = exec.Command("fusermount3", "-uz", point).Run()
	}
	_ = syscall.Rmdir(point)
}

// ServeLimit does a limiter's work and exits, if the program was started as one.
func ServeLimit() {
	if len(os.Args) != 4 || os.Args[1] != limitFlag {
		return
	}
	err := serveLimit(os.Args[2], os.Args[3])
	if unmount(os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serveLimit(dir, point string) error {
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	syscall.Umask(0) // the kernel has applied the writer's own
	// The limiter of a daemon that has just crashed may still be writing.
	lock, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	giveUp := time.AfterFunc(5*time.Second, func() {
		fmt.Fprintln(os.Stderr, "another program holds a lock on", dir)
		unmount(point)
		os.Exit(1)
	})
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); !giveUp.Stop() || err != nil {
		return err
	}
	q := &quota{dir: dir, open: map[*file]bool{}}
	if err := mountLimited(q, point); err != nil {
		return err
	}
	defer q.mu.Lock() // no write may begin once the lock on dir is gone
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		limit, err := strconv.ParseInt(lines.Text(), 10, 64)
		if err == nil {
			err = q.setLimit(limit)
		}
		if err != nil {
			return err
		}
		fmt.Println("counted")
	}
	return nil
}
