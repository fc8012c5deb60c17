package ninep

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"9fans.net/go/plan9"

	"ollie/runtime/fault"
)

// A fid is a client's place in the tree. Its requests take turns, so it needs no lock.
type fid struct {
	ctx    context.Context // ends at the clunk
	cancel context.CancelFunc
	last   chan struct{} // under the conn's lock: closed when the newest request yields

	path []*Node // from the root
	open bool
	flag int
	file *File // nil for a directory

	unread [][]byte // of a directory's listing
	offset uint64   // where that starts
}

func (f *fid) node() *Node { return f.path[len(f.path)-1] }

var errMode = fault.Invalid.Errorf("the fid is not open, or not closed, as this request needs")

func (c *conn) handle(t *call, f *fid) (r plan9.Fcall, err error) {
	switch {
	case t.Type == plan9.Tflush:
		return r, nil
	case t.Type == plan9.Tauth:
		return r, errors.New("authentication not required")
	case t.Type == plan9.Tattach:
		return c.attach(t)
	case f == nil || f.ctx.Err() != nil:
		return r, fault.Invalid.Errorf("unknown fid %d", t.Fid)
	case t.Offset > math.MaxInt64/2:
		return r, fault.Invalid.Errorf("the offset is out of range")
	}
	switch t.Type {
	case plan9.Twalk:
		r.Wqid, err = c.walk(t, f)
	case plan9.Topen:
		r.Qid, err = f.openAt(f.path, t.Mode)
	case plan9.Tcreate:
		r.Qid, err = f.create(t)
	case plan9.Tread:
		r.Count, err = c.read(t, f)
	case plan9.Twrite:
		if f.file == nil || f.file.Write == nil || f.flag&(os.O_WRONLY|os.O_RDWR) == 0 {
			return r, errMode
		}
		r.Count, err = uint32(len(t.Data)), f.file.Write(t.ctx, t.Data, int64(t.Offset))
	case plan9.Tstat:
		var info Info
		info, err = f.stat()
		r.Stat = info.bytes(c.Owner)
	case plan9.Twstat:
		err = f.wstat(t.Stat)
	case plan9.Tclunk, plan9.Tremove:
		c.mu.Lock()
		delete(c.fids, t.Fid)
		c.mu.Unlock()
		if err = f.close(true); t.Type == plan9.Tremove {
			if err = errDenied("removed"); f.node().Remove != nil {
				err = f.node().Remove()
			}
		}
	}
	r.Iounit = c.msize - plan9.IOHDRSZ
	return r, err
}

func (c *conn) attach(t *call) (r plan9.Fcall, err error) {
	if err := c.gate(c.socket, t.Aname); err != nil {
		return r, err
	}
	c.known.Store(true)
	info, err := c.Root.Stat()
	return plan9.Fcall{Qid: info.qid()}, cmp.Or(err, c.socket.SetDeadline(time.Time{}), c.bind(t.Fid, []*Node{c.Root}))
}

func checkName(name string) error {
	if name == "" || name == "." || name == ".." || len(name) > 255 || strings.ContainsAny(name, "/\x00") {
		return fault.Invalid.Errorf("invalid file name %.300q", name)
	}
	return nil
}

func step(path []*Node, name string) ([]*Node, error) {
	dir := path[len(path)-1]
	switch {
	case dir.Walk == nil:
		return nil, ErrNotFound
	case name == "..":
		return path[:max(len(path)-1, 1)], nil
	case name == ".":
		return path, nil
	}
	if err := checkName(name); err != nil {
		return nil, err
	}
	node, err := dir.Walk(name)
	return append(slices.Clip(path), node), err
}

func (c *conn) walk(t *call, f *fid) (qids []plan9.Qid, err error) {
	if f.open {
		return nil, errMode
	}
	path := f.path
	if t.Newfid != t.Fid {
		t.yield()
	}
	for i, name := range t.Wname {
		var info Info
		if path, err = step(path, name); err == nil {
			info, err = path[len(path)-1].Stat()
		}
		if err != nil && i > 0 { // the protocol says only how far it came
			return qids, nil
		} else if err != nil {
			return nil, err
		}
		qids = append(qids, info.qid())
	}
	if t.Newfid == t.Fid {
		f.path = path
		return qids, nil
	}
	return qids, c.bind(t.Newfid, path)
}

func (f *fid) openAt(path []*Node, mode uint8) (qid plan9.Qid, err error) {
	flag := [...]int{os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDONLY}[mode&3]
	if flag != os.O_RDONLY && mode&plan9.OTRUNC != 0 {
		flag |= os.O_TRUNC
	}
	if flag != os.O_RDONLY && mode&Append != 0 {
		flag |= os.O_APPEND
	}
	node := path[len(path)-1]
	info, err := node.Stat()
	switch {
	case err != nil:
	case f.open:
		err = errMode
	case mode&plan9.ORCLOSE != 0:
		err = errDenied("removed on close")
	case node.Open != nil:
		f.file, err = node.Open(flag)
	case flag != os.O_RDONLY:
		err = errDenied("written")
	}
	if err == nil {
		f.path, f.open, f.flag = path, true, flag
	}
	return info.qid(), err
}

// create opens a file that is already there in a directory that takes no new
// ones, as a shell's > expects of a control file.
func (f *fid) create(t *call) (qid plan9.Qid, err error) {
	switch dir := f.node(); {
	case f.open:
		err = errMode
	case t.Perm&plan9.DMDIR != 0:
		err = fault.Denied.Errorf("directories cannot be made here; a write to s/new makes a session")
	case dir.Create != nil:
		if err = checkName(t.Name); err == nil {
			err = dir.Create(t.Name, fs.FileMode(t.Perm).Perm())
		}
	}
	if err != nil {
		return qid, err
	}
	path, err := step(f.path, t.Name)
	if err != nil {
		return qid, fault.Denied.Errorf("%q cannot be made in this directory", t.Name)
	}
	return f.openAt(path, t.Mode)
}

func (c *conn) read(t *call, f *fid) (uint32, error) {
	if t.buffer, _ = c.buffers.Get().(*[maxMessage]byte); t.buffer == nil {
		t.buffer = new([maxMessage]byte)
	}
	p, file := t.buffer[readHeader:][:min(t.Count, c.msize-plan9.IOHDRSZ)], f.file
	switch {
	case !f.open || f.flag&os.O_WRONLY != 0:
		return 0, errMode
	case len(p) == 0:
		return 0, nil
	case file == nil:
		return c.list(f, p, t.Offset)
	case file.Read == nil:
		return 0, errDenied("read")
	}
	t.yield() // it may wait for long
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	defer context.AfterFunc(f.ctx, cancel)()
	n, err := file.Read(ctx, p, int64(t.Offset))
	return uint32(n), err
}

// list reads from one listing, made at offset 0, so that no entry is missed or
// repeated however the directory changes.
func (c *conn) list(f *fid, p []byte, offset uint64) (uint32, error) {
	if offset == 0 {
		infos, err := f.node().List()
		if err != nil {
			return 0, err
		}
		f.unread, f.offset = nil, 0
		for _, info := range infos {
			f.unread = append(f.unread, info.bytes(c.Owner))
		}
	}
	if offset != f.offset || len(f.unread) > 0 && len(f.unread[0]) > len(p) {
		return 0, fault.Invalid.Errorf("a directory is read in order, in whole entries")
	}
	n := 0
	for ; len(f.unread) > 0 && n+len(f.unread[0]) <= len(p); f.unread = f.unread[1:] {
		n += copy(p[n:], f.unread[0])
	}
	f.offset += uint64(n)
	return uint32(n), nil
}

func (f *fid) stat() (Info, error) {
	if f.file != nil && f.file.Stat != nil {
		return f.file.Stat()
	}
	return f.node().Stat()
}

// wstat renames, truncates, changes the mode or syncs. Times and owners are ignored.
func (f *fid) wstat(stat []byte) error {
	dir, err := plan9.UnmarshalDir(stat)
	if err != nil {
		return fault.Invalid.Wrap(err)
	}
	if dir.IsNull() && f.file != nil && f.file.Sync != nil {
		return f.file.Sync()
	}
	if node := f.node(); dir.Name != "" && node.Rename == nil {
		return errDenied("renamed")
	} else if dir.Name != "" {
		if err := checkName(dir.Name); err != nil {
			return err
		}
		if err := node.Rename(dir.Name); err != nil {
			return err
		}
	}
	resize, chmod := dir.Length != math.MaxUint64, dir.Mode != math.MaxUint32
	if !resize && !chmod || f.node().Open == nil {
		return nil
	}
	file, borrowed := f.file, f.flag&(os.O_WRONLY|os.O_RDWR) == 0
	if borrowed {
		if file, err = f.node().Open(os.O_WRONLY); err != nil {
			return err
		}
	}
	if resize && file.Truncate != nil {
		err = file.Truncate(int64(min(dir.Length, math.MaxInt64)))
	}
	if chmod && file.Chmod != nil && err == nil {
		err = file.Chmod(fs.FileMode(dir.Mode).Perm())
	}
	if borrowed && file.Close != nil {
		err = cmp.Or(err, file.Close(true))
	}
	return err
}

func (f *fid) close(clunked bool) error {
	if f.cancel(); f.file == nil || f.file.Close == nil {
		return nil
	}
	return f.file.Close(clunked)
}
