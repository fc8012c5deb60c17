// Package bridge mounts a 9P tree with FUSE. It caches nothing that can change,
// and dials again when the connection has ended, so a mount outlives its daemon.
package bridge

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"ollie/fsapi/ninep"
)

// A bridge is what the nodes of a mount share.
type bridge struct {
	address, token string
	namespaces     string

	mu     sync.Mutex
	client *ninep.Client
}

// Mount mounts the tree at address on dir. The server's Wait returns once it is unmounted.
func Mount(address, token, dir string) (*fuse.Server, error) {
	b := &bridge{address: address, token: token, namespaces: namespaces("self")}
	if _, err := b.connection(context.Background()); err != nil {
		return nil, err
	}
	server, err := fs.Mount(dir, &node{bridge: b}, &fs.Options{
		MountOptions: fuse.MountOptions{
			Name: subtype, FsName: address, MaxWrite: ninep.Unit, DisableXAttrs: true, DisableReadDirPlus: true, DisableSplice: true,
			ExtraCapabilities: fuse.CAP_ATOMIC_O_TRUNC | fuse.CAP_PARALLEL_DIROPS,
		},
		EntryTimeout: new(time.Duration), AttrTimeout: new(time.Duration), NullPermissions: true,
		UID: uint32(os.Getuid()), GID: uint32(os.Getgid()), Logger: log.New(io.Discard, "", 0),
	})
	if err != nil {
		return nil, fmt.Errorf("cannot mount %s (it needs /dev/fuse, and fusermount3 from the package fuse3): %w", dir, err)
	}
	return server, nil
}

func (b *bridge) connection(ctx context.Context) (*ninep.Client, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.client == nil || b.client.Dead() {
		client, err := ninep.Dial(ctx, b.address, b.token)
		if err != nil {
			return nil, err
		}
		b.client = client
	}
	return b.client, nil
}

func namespaces(pid string) string {
	user, _ := os.Readlink("/proc/" + pid + "/ns/user")
	pids, _ := os.Readlink("/proc/" + pid + "/ns/pid")
	return user + pids
}

// patience bounds a call that should not wait, so that a server that hangs
// leaves no process that cannot be killed.
const patience = 2 * time.Minute

// do runs the 9P calls of one FUSE request. A signal to the caller does not cut
// them short, since few programs expect EINTR from anything but a read.
func do(calls func(context.Context) error) syscall.Errno {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return ninep.Errno(calls(ctx))
}

// admit is do for a caller that is in no sandbox. A sandbox hides the mounts that
// it knows of, but a later one can still propagate into it, and a write to prompt
// runs commands.
func (b *bridge) admit(request context.Context, calls func(context.Context) error) syscall.Errno {
	if caller, ok := fuse.FromContext(request); !ok || namespaces(fmt.Sprint(caller.Pid)) != b.namespaces {
		return syscall.EACCES
	}
	return do(calls)
}
