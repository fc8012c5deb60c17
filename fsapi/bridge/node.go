package bridge

import (
	"context"
	"sync"
	"syscall"

	"9fans.net/go/plan9"
	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"ollie/fsapi/ninep"
)

// A node is a file or a directory. A file is found by its name each time. A
// directory holds a fid, so that a shell inside a session follows a rename.
type node struct {
	fs.Inode
	*bridge

	holding sync.Mutex
	held    ninep.Fid
}

var _ interface {
	fs.NodeLookuper
	fs.NodeGetattrer
	fs.NodeSetattrer
	fs.NodeAccesser
	fs.NodeReaddirer
	fs.NodeOpener
	fs.NodeCreater
	fs.NodeMkdirer
	fs.NodeUnlinker
	fs.NodeRmdirer
	fs.NodeRenamer
	fs.NodeStatfser
	fs.NodeOnForgetter
} = (*node)(nil)

// walk returns a new fid for a child of the directory n, or with no name for n itself.
func (n *node) walk(ctx context.Context, child string) (ninep.Fid, error) {
	client, err := n.connection(ctx)
	if err != nil {
		return ninep.Fid{}, err
	}
	if n.IsRoot() {
		return client.Root.Walk(ctx, child)
	}
	n.holding.Lock()
	dir := n.held
	n.holding.Unlock()
	if dir.Client != client {
		name, parent := n.Parent()
		if parent == nil {
			return dir, ninep.ErrNotFound
		}
		if dir, err = parent.Operations().(*node).walk(ctx, name); err != nil || !n.IsDir() {
			return dir, err
		}
		dir = n.hold(dir)
	}
	return dir.Walk(ctx, child)
}

// hold keeps fid, unless n already has one on that connection.
func (n *node) hold(fid ninep.Fid) ninep.Fid {
	n.holding.Lock()
	defer n.holding.Unlock()
	if n.held.Client == fid.Client {
		fid.Drop()
	} else {
		n.held = fid
	}
	return n.held
}

func (n *node) OnForget() {
	n.holding.Lock()
	defer n.holding.Unlock()
	if n.held.Client != nil {
		n.held.Drop()
	}
	n.held = ninep.Fid{}
}

// with calls f with a fid for a child, or for n itself.
func (n *node) with(ctx context.Context, child string, f func(ninep.Fid) error) error {
	fid, err := n.walk(ctx, child)
	if err != nil {
		return err
	}
	defer fid.Drop()
	return f(fid)
}

// on calls f with the fid of an open file if there is one, since that may have lost its name.
func (n *node) on(ctx context.Context, open fs.FileHandle, f func(ninep.Fid) error) error {
	if h, ok := open.(*handle); ok && !h.current().Client.Dead() {
		return f(h.current())
	}
	return n.with(ctx, "", f)
}

func fileType(dir *plan9.Dir) uint32 {
	if dir.Mode&plan9.DMDIR != 0 {
		return syscall.S_IFDIR
	}
	return syscall.S_IFREG
}

func stat(ctx context.Context, fid ninep.Fid, out *fuse.Attr) error {
	dir, err := fid.Stat(ctx)
	if err == nil {
		*out = fuse.Attr{
			Ino: dir.Qid.Path, Mode: fileType(dir) | uint32(dir.Mode&0o777), Nlink: 1, Size: dir.Length, Blocks: (dir.Length + 511) / 512, Blksize: ninep.Unit,
			Atime: uint64(dir.Atime), Mtime: uint64(dir.Mtime), Ctime: uint64(dir.Mtime),
		}
	}
	return err
}

func (n *node) Getattr(request context.Context, open fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	if n.IsRoot() { // fusermount3 asks, with the daemon down too
		out.Mode, out.Nlink = syscall.S_IFDIR|0o700, 1
		return 0
	}
	return n.admit(request, func(ctx context.Context) error {
		return n.on(ctx, open, func(fid ninep.Fid) error { return stat(ctx, fid, &out.Attr) })
	})
}

func (n *node) Setattr(request context.Context, open fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	size, resize := in.GetSize()
	mode, chmod := in.GetMode()
	change := func(dir *plan9.Dir) {
		if resize {
			dir.Length = size
		}
		if chmod {
			dir.Mode = plan9.Perm(mode & 0o777)
		}
	}
	return n.admit(request, func(ctx context.Context) error {
		return n.on(ctx, open, func(fid ninep.Fid) error {
			if resize || chmod {
				if err := fid.Wstat(ctx, change); err != nil {
					return err
				}
			}
			err := stat(ctx, fid, &out.Attr)
			out.Ino, out.Owner = n.StableAttr().Ino, *fuse.CurrentOwner()
			return err
		})
	})
}

// Access leaves reading and writing for the open to decide. Otherwise rm -r would
// ask about each of a session's read-only files.
func (n *node) Access(request context.Context, mask uint32) syscall.Errno {
	var out fuse.AttrOut
	errno := n.Getattr(request, nil, &out)
	if errno == 0 && mask&fuse.X_OK != 0 && out.Mode&0o100 == 0 {
		return syscall.EACCES
	}
	return errno
}

func (*node) Statfs(_ context.Context, out *fuse.StatfsOut) syscall.Errno {
	out.Bsize, out.NameLen = 4096, 255
	return 0
}

func (n *node) Open(request context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	h := &handle{node: n}
	errno := n.admit(request, func(ctx context.Context) error { return h.open(ctx, n, "", flags) })
	return h, fuseFlags(flags), errno
}
