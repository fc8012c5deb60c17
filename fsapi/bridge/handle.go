package bridge

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"9fans.net/go/plan9"
	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"ollie/fsapi/ninep"
)

// A handle is an open file.
type handle struct {
	node    *node // nil if the file was just made
	written atomic.Bool

	mu    sync.Mutex
	fid   ninep.Fid
	grows bool // it only grows, so it can be opened again with nothing lost
}

var _ interface {
	fs.FileReader
	fs.FileWriter
	fs.FileFlusher
	fs.FileFsyncer
	fs.FileReleaser
} = (*handle)(nil)

func openMode(flags uint32) uint8 {
	mode := uint8(flags & syscall.O_ACCMODE) // the same numbers
	if flags&syscall.O_TRUNC != 0 {
		mode |= plan9.OTRUNC
	}
	if flags&syscall.O_APPEND != 0 {
		mode |= ninep.Append
	}
	return mode
}

func fuseFlags(flags uint32) uint32 {
	if flags&syscall.O_ACCMODE == syscall.O_RDONLY {
		return fuse.FOPEN_DIRECT_IO | fuse.FOPEN_NOFLUSH
	}
	return fuse.FOPEN_DIRECT_IO
}

func (h *handle) open(ctx context.Context, n *node, child string, flags uint32) error {
	fid, err := n.walk(ctx, child)
	if err != nil {
		return err
	}
	qid, err := fid.Open(ctx, openMode(flags))
	if err != nil {
		fid.Drop()
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fid, h.grows = fid, qid.Type&plan9.QTAPPEND != 0 && h.node != nil
	return nil
}

func (h *handle) current() ninep.Fid {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.fid
}

// restartGrace is how long a reader of the chat waits for the daemon to come back.
const restartGrace = 5 * time.Second

// resume opens the chat again after a restart.
func (h *handle) resume(request context.Context) bool {
	h.mu.Lock()
	grows := h.grows
	h.mu.Unlock()
	for deadline := time.Now().Add(restartGrace); grows && request.Err() == nil && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if errno := do(func(ctx context.Context) error { return h.open(ctx, h.node, "", 0) }); errno != syscall.ECONNREFUSED {
			return errno == 0
		}
	}
	return false
}

// Read can wait for ever, so a signal to the caller flushes it.
func (h *handle) Read(request context.Context, p []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	data, err := h.current().Read(request, len(p), offset)
	for errors.Is(err, ninep.ErrUnreachable) && h.resume(request) {
		data, err = h.current().Read(request, len(p), offset)
	}
	if err != nil && request.Err() != nil {
		return nil, syscall.EINTR
	} else if err != nil {
		return nil, ninep.Errno(err)
	}
	return fuse.ReadResultData(data[:min(len(data), len(p))]), 0
}

func (h *handle) Write(_ context.Context, p []byte, offset int64) (uint32, syscall.Errno) {
	h.written.Store(true)
	return uint32(len(p)), do(func(ctx context.Context) error { return h.current().Write(ctx, p, offset) })
}

// Flush comes at each close, and the last cannot be told from the others. An empty
// write has the server expect the clunk, which comes after close has returned.
func (h *handle) Flush(context.Context) syscall.Errno {
	if !h.written.Load() {
		return 0
	}
	return do(func(ctx context.Context) error { return h.current().Write(ctx, nil, 0) })
}

func (h *handle) Fsync(context.Context, uint32) syscall.Errno {
	return do(func(ctx context.Context) error { return h.current().Wstat(ctx, func(*plan9.Dir) {}) })
}

func (h *handle) Release(context.Context) syscall.Errno { return do(h.current().Clunk) }
