package dbusapi

import (
	"os"
	"syscall"

	"github.com/godbus/dbus/v5"

	"ollie/dbusapi/client"
	"ollie/runtime"
	"ollie/runtime/volume"
)

func (x sessions) ApplyAgent(file, content string) (name string, replaced bool, warnings []string, err error) {
	return x.server.m.ApplyAgent(file, []byte(content))
}

func (x sessions) ListVolumes(c *call) ([]client.Volume, error) {
	c.yield()
	volumes, err := x.server.m.Volumes()
	return convert(volumes, func(v volume.Status) client.Volume {
		return client.Volume{Name: v.Name, Kind: v.Kind, Access: v.Access, Used: v.Used, Limit: int64(*v.SizeLimit), Path: v.Path}
	}), err
}

// RunCode finds the session itself, so that the descriptors are closed whatever fails.
func (x sessions) RunCode(c *call, id, file, code string, args []string, stdin, stdout, stderr dbus.UnixFD) (int32, error) {
	var stdio [3]*os.File
	for i, fd := range [...]dbus.UnixFD{stdin, stdout, stderr} {
		syscall.CloseOnExec(int(fd))
		_ = syscall.SetNonblock(int(fd), true) // so that Close ends a read that waits
		stdio[i] = os.NewFile(uintptr(fd), "pipe")
		defer stdio[i].Close()
	}
	s, err := x.server.m.Session(id)
	if err != nil {
		return 0, err
	}
	exit, err := s.RunCode(c.slow(), runtime.Script{Name: file, Code: code, Args: args, Stdin: stdio[0], Stdout: stdio[1], Stderr: stdio[2]})
	return int32(exit), err
}
