package bridge

import (
	"context"
	"syscall"
	"time"

	"9fans.net/go/plan9"
	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"ollie/fsapi/ninep"
	"ollie/runtime/fault"
)

func (n *node) child(ctx context.Context, attr *fuse.Attr) *fs.Inode {
	return n.NewInode(ctx, &node{bridge: n.bridge}, fs.StableAttr{Mode: attr.Mode & syscall.S_IFMT, Ino: attr.Ino})
}

func (n *node) Lookup(request context.Context, name string, out *fuse.EntryOut) (child *fs.Inode, errno syscall.Errno) {
	errno = n.admit(request, func(ctx context.Context) error {
		return n.with(ctx, name, func(fid ninep.Fid) error { return stat(ctx, fid, &out.Attr) })
	})
	if errno != 0 {
		return nil, errno
	}
	if n.IsRoot() { // its names never change
		out.SetEntryTimeout(time.Hour)
	}
	return n.child(request, &out.Attr), 0
}

func (n *node) Readdir(request context.Context) (fs.DirStream, syscall.Errno) {
	var entries []fuse.DirEntry
	errno := n.admit(request, func(ctx context.Context) error {
		return n.with(ctx, "", func(fid ninep.Fid) error {
			dirs, err := fid.List(ctx)
			if err != nil {
				return err
			}
			for _, dir := range dirs {
				entries = append(entries, fuse.DirEntry{Name: dir.Name, Mode: fileType(dir), Ino: dir.Qid.Path})
			}
			return nil
		})
	})
	return fs.NewListDirStream(entries), errno
}

func (n *node) Create(request context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (child *fs.Inode, _ fs.FileHandle, _ uint32, errno syscall.Errno) {
	h := new(handle)
	errno = n.admit(request, func(ctx context.Context) (err error) {
		if h.fid, err = n.walk(ctx, ""); err != nil {
			return err
		}
		if err = h.fid.Create(ctx, name, plan9.Perm(mode&0o777), openMode(flags)); err != nil {
			h.fid.Drop()
		}
		if fault.KindOf(err) == fault.Exists && flags&syscall.O_EXCL == 0 { // another made it just now
			err = h.open(ctx, n, name, flags)
		}
		if err != nil {
			return err
		}
		if err := stat(ctx, h.fid, &out.Attr); err != nil {
			h.fid.Drop()
			return err
		}
		child = n.child(ctx, &out.Attr)
		return nil
	})
	return child, h, fuseFlags(flags), errno
}

func (*node) Mkdir(context.Context, string, uint32, *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return nil, syscall.EPERM
}

func (n *node) Unlink(request context.Context, name string) syscall.Errno {
	return n.admit(request, func(ctx context.Context) error {
		fid, err := n.walk(ctx, name)
		if err != nil {
			return err
		}
		return fid.Remove(ctx)
	})
}

func (n *node) Rmdir(request context.Context, name string) syscall.Errno {
	return n.Unlink(request, name)
}

func (n *node) Rename(request context.Context, name string, parent fs.InodeEmbedder, to string, flags uint32) syscall.Errno {
	switch child := n.GetChild(name); {
	case flags&fs.RENAME_EXCHANGE != 0:
		return syscall.EINVAL
	case parent.EmbeddedInode() == n.EmbeddedInode():
	case child != nil && child.IsDir(): // mv onto a name that is taken; after EXDEV it would try to copy
		return syscall.EPERM
	default:
		return syscall.EXDEV
	}
	return n.admit(request, func(ctx context.Context) error {
		return n.with(ctx, name, func(fid ninep.Fid) error { return fid.Wstat(ctx, func(dir *plan9.Dir) { dir.Name = to }) })
	})
}
