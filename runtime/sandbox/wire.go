package sandbox

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// The daemon and a helper share a control socket. For each call the daemon
// sends over it a new socket, and a command's three standard files. The call's
// own socket carries JSON values, and closing it cancels the call. The helper
// writes a byte on the control socket when it is ready, and again whenever the
// last process that no call was waiting for has ended.

const (
	helperFlag = "--sandbox-helper"
	scopeFlag  = "--scope-sockets"
	controlFD  = 3
)

// A request starts a call: a command, or a job for the helper's Handler. Later
// requests on the same socket carry only a Signal.
type request struct {
	Argv   []string        `json:",omitempty"`
	Env    []string        `json:",omitempty"`
	Dir    string          `json:",omitempty"`
	Hold   bool            `json:",omitempty"` // reap nothing until the next request
	Signal syscall.Signal  `json:",omitempty"`
	Job    json.RawMessage `json:",omitempty"`
}

// A command gets two responses, PID and then Exit. A job gets one.
type response struct {
	PID    int             `json:",omitempty"`
	Exit   int             `json:",omitempty"`
	Result json.RawMessage `json:",omitempty"`
	Error  string          `json:",omitempty"`
}

func socketPair(kind int) (ours, theirs *os.File, err error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, kind|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "sandbox"), nil
}

func unixConn(f *os.File) (*net.UnixConn, error) {
	defer f.Close()
	conn, err := net.FileConn(f)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// children lists a process's children.
func children(pid int) []int {
	var pids []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		data, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(data)) {
			if child, err := strconv.Atoi(word); err == nil {
				pids = append(pids, child)
			}
		}
	}
	return pids
}
