package ninep

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"ollie/runtime/fault"
)

// Address reads a socket's path, HOST:PORT or a Plan 9 dial string. No host is
// the loopback, and no port is 9P's own.
func Address(s string) (network, address string) {
	if strings.Contains(s, "/") || strings.HasPrefix(s, "unix!") {
		return "unix", strings.TrimPrefix(s, "unix!")
	}
	host, port, err := net.SplitHostPort(s)
	if err != nil || strings.Contains(s, "!") {
		host, port, _ = strings.Cut(strings.TrimPrefix(s, "tcp!"), "!")
	}
	if strings.Trim(host, "0123456789") == "" && port == "" {
		host, port = "", host
	}
	return "tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), cmp.Or(port, "564"))
}

// Listen listens on a Unix socket, in a directory that only this user can
// change: the usual one is under /tmp, where anyone could have made it first.
func Listen(socket string) (net.Listener, error) {
	dir := filepath.Dir(socket)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	var link, target syscall.Stat_t
	if err := cmp.Or(syscall.Lstat(dir, &link), syscall.Stat(dir, &target)); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if me := uint32(os.Getuid()); link.Uid != me || target.Uid != me || target.Mode&0o022 != 0 {
		return nil, fmt.Errorf("%s must be yours, and writable by nobody else; run chmod 700 on it, or set NAMESPACE to another directory", dir)
	}
	if other, err := net.Dial("unix", socket); err == nil {
		other.Close()
		return nil, fmt.Errorf("another daemon serves %s; stop it, or set NAMESPACE to another directory", socket)
	} else if errors.Is(err, syscall.ECONNREFUSED) { // left by a crash
		_ = os.Remove(socket)
	}
	l, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(socket, 0o600); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// peer returns the process at the other end of a Unix socket, if it is this user's.
func peer(c net.Conn) (pid int, err error) {
	raw, err := c.(*net.UnixConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	var who *syscall.Ucred
	if failure := raw.Control(func(fd uintptr) { who, err = syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED) }); cmp.Or(failure, err) != nil {
		return 0, cmp.Or(failure, err)
	}
	if int(who.Uid) != os.Getuid() {
		return 0, fault.Denied.Errorf("the other end of the socket is another user's (uid %d)", who.Uid)
	}
	return int(who.Pid), nil
}

// SameUser is the Gate of a Unix socket.
func SameUser(c net.Conn, _ string) error {
	_, err := peer(c)
	return err
}

// Token returns a Gate that wants token as the attach name.
func Token(token string) Gate {
	return func(_ net.Conn, aname string) error {
		if subtle.ConstantTimeCompare([]byte(aname), []byte(token)) != 1 {
			return fault.Denied.Errorf("the token is missing or wrong; `olliesrv status` on the server names its file")
		}
		return nil
	}
}
