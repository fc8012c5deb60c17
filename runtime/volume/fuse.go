package volume

import (
	"context"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// mountLimited mounts q's directory at point, as go-fuse's loopback with every
// way to grow it put through q.
func mountLimited(q *quota, point string) error {
	root, err := fs.NewLoopbackRoot(q.dir)
	if err != nil {
		return err
	}
	top := &node{LoopbackNode: &fs.LoopbackNode{RootData: root.(*fs.LoopbackNode).RootData}, q: q}
	top.RootData.RootNode = top
	_, err = fs.Mount(point, top, &fs.Options{
		EntryTimeout: new(time.Second), AttrTimeout: new(time.Second), NullPermissions: true,
		MountOptions: fuse.MountOptions{
			Name: "ollie-volume", FsName: "volume", Options: []string{"default_permissions"}, MaxWrite: 1 << 20, DisableXAttrs: true,
			// The loopback works by path. One request at a time, no directory can
			// be swapped for a symlink in the middle of another.
			SingleThreaded: true,
			// With passthrough the kernel would write without asking.
			DisabledCapabilities: fuse.CAP_PASSTHROUGH,
		},
	})
	return err
}

type node struct {
	*fs.LoopbackNode
	q *quota
}

// Every write has reached the file when it returns, so a close needs no flush.
// The kernel drops its cached pages when it sees that the host changed the file.
const openFlags = fuse.FOPEN_NOFLUSH | fuse.FOPEN_KEEP_CACHE

var oneEntry = usage{entries: 1}

func (n *node) WrapChild(_ context.Context, child fs.InodeEmbedder) fs.InodeEmbedder {
	return &node{child.(*fs.LoopbackNode), n.q}
}

func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (child *fs.Inode, fh fs.FileHandle, _ uint32, errno syscall.Errno) {
	errno = n.q.grow(oneEntry, func() syscall.Errno {
		child, fh, _, errno = n.LoopbackNode.Create(ctx, name, flags|syscall.O_NOFOLLOW, mode, out)
		fh = n.q.track(fh)
		return errno
	})
	return child, fh, openFlags, errno
}

func (n *node) Open(ctx context.Context, flags uint32) (fh fs.FileHandle, _ uint32, errno syscall.Errno) {
	errno = n.q.grow(usage{}, func() syscall.Errno {
		fh, _, errno = n.LoopbackNode.Open(ctx, flags)
		fh, n.q.freed = n.q.track(fh), n.q.freed || flags&syscall.O_TRUNC != 0
		return errno
	})
	return fh, openFlags, errno
}

// add runs a change that makes one entry.
func (n *node) add(change func() (*fs.Inode, syscall.Errno)) (child *fs.Inode, errno syscall.Errno) {
	errno = n.q.grow(oneEntry, func() syscall.Errno {
		child, errno = change()
		return errno
	})
	return child, errno
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.add(func() (*fs.Inode, syscall.Errno) { return n.LoopbackNode.Mkdir(ctx, name, mode, out) })
}

func (n *node) Mknod(ctx context.Context, name string, mode, device uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.add(func() (*fs.Inode, syscall.Errno) { return n.LoopbackNode.Mknod(ctx, name, mode, device, out) })
}

func (n *node) Symlink(ctx context.Context, target, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.add(func() (*fs.Inode, syscall.Errno) { return n.LoopbackNode.Symlink(ctx, target, name, out) })
}

func (n *node) Link(ctx context.Context, target fs.InodeEmbedder, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.add(func() (*fs.Inode, syscall.Errno) { return n.LoopbackNode.Link(ctx, target, name, out) })
}

func (n *node) Unlink(ctx context.Context, name string) syscall.Errno {
	return n.q.shrink(func() syscall.Errno { return n.LoopbackNode.Unlink(ctx, name) })
}

func (n *node) Rmdir(ctx context.Context, name string) syscall.Errno {
	return n.q.shrink(func() syscall.Errno { return n.LoopbackNode.Rmdir(ctx, name) })
}

func (n *node) Rename(ctx context.Context, name string, parent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	if flags&unix.RENAME_WHITEOUT != 0 { // which would make an entry
		return syscall.EINVAL
	}
	return n.q.shrink(func() syscall.Errno { return n.LoopbackNode.Rename(ctx, name, parent, newName, flags) })
}

func (n *node) Setattr(ctx context.Context, fh fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	if _, chmod := in.GetMode(); chmod && n.Mode() == syscall.S_IFLNK {
		return syscall.EOPNOTSUPP
	} else if chmod && n.IsDir() {
		in.Mode |= 0o500 // what cannot be listed could not be counted
	}
	var by usage
	if size, truncate := in.GetSize(); truncate {
		var st syscall.Stat_t
		if f, ok := fh.(*file); ok {
			st = f.stat()
		} else if err := syscall.Lstat(filepath.Join(n.q.dir, n.Path(nil)), &st); err != nil {
			return fs.ToErrno(err)
		}
		by.bytes = int64(size) - st.Size
	}
	return n.q.grow(by, func() syscall.Errno { return n.LoopbackNode.Setattr(ctx, fh, in, out) })
}

// Statfs shows the limit to df.
func (n *node) Statfs(ctx context.Context, out *fuse.StatfsOut) syscall.Errno {
	errno := n.LoopbackNode.Statfs(ctx, out)
	n.q.mu.Lock()
	defer n.q.mu.Unlock()
	const block = 1024
	room := n.q.room(n.q.limit)
	free := min(uint64(room.bytes), out.Bavail*uint64(out.Frsize)) / block
	out.Frsize, out.Blocks, out.Bfree, out.Bavail = block, uint64(n.q.limit.bytes)/block, free, free
	out.Files, out.Ffree = uint64(n.q.limit.entries), uint64(room.entries)
	return errno
}

// Without these the kernel falls back on calls that are counted.

func (n *node) CopyFileRange(context.Context, fs.FileHandle, uint64, *fs.Inode, fs.FileHandle, uint64, uint64, uint64) (uint32, syscall.Errno) {
	return 0, syscall.ENOSYS
}

func (n *node) Tmpfile(context.Context, uint32, uint32, *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	return nil, nil, 0, syscall.ENOSYS
}

func (n *node) Setxattr(context.Context, string, []byte, uint32) syscall.Errno {
	return syscall.EOPNOTSUPP
}

// A file is an open file of the volume.
type file struct {
	*fs.LoopbackFile
	q *quota
}

// track wraps a handle of the loopback's, with q locked.
func (q *quota) track(fh fs.FileHandle) fs.FileHandle {
	opened, ok := fh.(*fs.LoopbackFile)
	if !ok {
		return nil
	}
	f := &file{opened, q}
	q.open[f] = true
	return f
}

func (f *file) stat() (st syscall.Stat_t) {
	fd, _ := f.LoopbackFile.PassthroughFd()
	_ = syscall.Fstat(fd, &st) // a size of 0 only makes growth look larger
	return st
}

func (f *file) PassthroughFd() (int, bool) { return 0, false }

func (f *file) Ioctl(context.Context, uint32, uint64, []byte, []byte) (int32, syscall.Errno) {
	return 0, syscall.ENOTTY
}

// Write writes as much as fits, as a write to a full disk does.
func (f *file) Write(ctx context.Context, data []byte, offset int64) (uint32, syscall.Errno) {
	f.q.mu.Lock()
	defer f.q.mu.Unlock()
	size := f.stat().Size
	end := min(offset+int64(len(data)), size+f.q.room(usage{bytes: offset + int64(len(data)) - size}).bytes)
	if end <= offset && len(data) > 0 {
		return 0, syscall.EDQUOT
	}
	f.q.used.bytes += max(end-size, 0)
	written, errno := f.LoopbackFile.Write(ctx, data[:max(end-offset, 0)], offset)
	f.q.freed = f.q.freed || errno != 0
	return written, errno
}

func (f *file) Allocate(ctx context.Context, offset, size uint64, mode uint32) syscall.Errno {
	by := usage{bytes: max(int64(offset+size)-f.stat().Size, 0)}
	if mode&unix.FALLOC_FL_PUNCH_HOLE != 0 {
		by.bytes = 0
	} else if mode != 0 { // blocks beyond a file's size would go uncounted
		return syscall.EOPNOTSUPP
	}
	return f.q.grow(by, func() syscall.Errno { return f.LoopbackFile.Allocate(ctx, offset, size, mode) })
}

func (f *file) Release(ctx context.Context) syscall.Errno {
	return f.q.grow(usage{}, func() syscall.Errno {
		delete(f.q.open, f)
		f.q.freed = f.q.freed || f.stat().Nlink == 0
		return f.LoopbackFile.Release(ctx)
	})
}
