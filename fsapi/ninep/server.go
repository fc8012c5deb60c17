package ninep

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"net"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"9fans.net/go/plan9"

	"ollie/runtime/fault"
	"ollie/runtime/limit"
)

// A Server serves a tree.
type Server struct {
	Root  *Node
	Owner string // of every file

	buffers sync.Pool // of *[maxMessage]byte
}

// A Gate decides whether a connection may attach, under this attach name.
type Gate func(c net.Conn, aname string) error

// Serve serves l until ctx ends, and returns once every connection has.
func (s *Server) Serve(ctx context.Context, l net.Listener, gate Gate) {
	var conns sync.WaitGroup
	defer conns.Wait()
	defer l.Close()
	context.AfterFunc(ctx, func() { l.Close() })
	for {
		socket, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, for now
			time.Sleep(100 * time.Millisecond)
			continue
		}
		c := &conn{Server: s, socket: socket, gate: gate, fids: map[uint32]*fid{}, calls: map[uint16]*call{}}
		conns.Go(func() { c.serve(ctx) })
	}
}

// A conn is one client.
type conn struct {
	*Server
	socket  net.Conn
	gate    Gate
	msize   uint32      // 0 until the version is agreed
	known   atomic.Bool // it has attached; until then it can cost little
	working sync.WaitGroup
	sending sync.Mutex

	mu    sync.Mutex
	fids  map[uint32]*fid
	calls map[uint16]*call
}

// A call is a request that has no reply yet.
type call struct {
	*plan9.Fcall
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}
	yield  func() // lets the fid's next request start
	buffer *[maxMessage]byte
}

// What a connection may do before it has attached.
const (
	strangerMessage = 8 << 10
	strangerCalls   = 8
)

func (c *conn) serve(ctx context.Context) {
	defer c.reset()
	defer c.socket.Close()
	defer context.AfterFunc(ctx, func() { c.socket.Close() })()
	_ = c.socket.SetDeadline(time.Now().Add(limit.Attach))
	for in := bufio.NewReader(c.socket); ; {
		most := uint32(maxMessage)
		if !c.known.Load() {
			most = strangerMessage
		}
		t, err := receive(in, most)
		switch {
		case err != nil:
			return
		case t.Type == plan9.Tversion && t.Msize >= 256:
			c.reset()
			c.version(t)
		case c.msize == 0 || t.Type%2 == 1 || t.Type == plan9.Tversion || !c.start(ctx, t):
			return
		}
	}
}

func (c *conn) version(t *plan9.Fcall) {
	r := &plan9.Fcall{Type: plan9.Rversion, Tag: t.Tag, Msize: min(t.Msize, maxMessage), Version: plan9.VERSION9P}
	if c.msize = r.Msize; !strings.HasPrefix(t.Version, plan9.VERSION9P) {
		c.msize, r.Version = 0, "unknown"
	}
	_ = plan9.WriteFcall(c.socket, r) // the next read fails too
}

// reset ends every call, and drops every fid.
func (c *conn) reset() {
	c.mu.Lock()
	for _, t := range c.calls {
		t.cancel()
	}
	c.mu.Unlock()
	c.working.Wait()
	for _, f := range c.fids {
		_ = f.close(false) // nobody is left to tell
	}
	clear(c.fids)
}

// start runs a request after the earlier ones on its fid. It reports false if
// the tag is in use, or a stranger asks too much.
func (c *conn) start(ctx context.Context, request *plan9.Fcall) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls[request.Tag] != nil || !c.known.Load() && len(c.calls) >= strangerCalls {
		return false
	}
	t := &call{Fcall: request, done: make(chan struct{}), yield: func() {}}
	t.ctx, t.cancel = context.WithCancel(ctx)
	f := c.fids[t.Fid]
	var before chan struct{}
	if old := c.calls[t.Oldtag]; t.Type == plan9.Tflush && old != nil {
		old.cancel()
		before = old.done
	} else if t.Type != plan9.Tflush && f != nil {
		next := make(chan struct{})
		before, f.last, t.yield = f.last, next, sync.OnceFunc(func() { close(next) })
	}
	c.calls[t.Tag] = t
	c.working.Go(func() {
		if before != nil {
			<-before
		}
		r, err := c.safely(t, f)
		t.yield()
		c.reply(t, r, err)
	})
	return true
}

func (c *conn) safely(t *call, f *fid) (r plan9.Fcall, err error) {
	defer func() {
		if bug := recover(); bug != nil {
			log.Printf("9P: %v\n%s", bug, debug.Stack())
			err = fmt.Errorf("a bug in ollie: %v", bug)
		}
	}()
	return c.handle(t, f)
}

// readHeader is the size of an Rread before its data.
const readHeader = 11

func (c *conn) reply(t *call, r plan9.Fcall, err error) {
	defer close(t.done)
	defer t.cancel()
	if t.buffer != nil {
		defer c.buffers.Put(t.buffer)
	}
	if r.Type, r.Tag = t.Type+1, t.Tag; err != nil {
		name := errorString(err)
		r.Type, r.Ename = plan9.Rerror, name[:min(len(name), int(c.msize)-plan9.IOHDRSZ)]
	}
	message, _ := r.Bytes()    // it fails only on an unknown type
	if r.Type == plan9.Rread { // the data is already in place, behind room for the header
		size := readHeader + r.Count
		copy(t.buffer[:], message)
		message = t.buffer[:size]
		binary.LittleEndian.PutUint32(message, size)
		binary.LittleEndian.PutUint32(message[readHeader-4:], r.Count)
	}
	// A flush that finds the tag free must not be answered before this reply.
	c.sending.Lock()
	defer c.sending.Unlock()
	c.mu.Lock()
	delete(c.calls, t.Tag)
	c.mu.Unlock()
	if t.ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return
	}
	if _, failure := c.socket.Write(message); failure != nil || t.Type == plan9.Tattach && err != nil {
		c.socket.Close()
	}
}

func (c *conn) bind(number uint32, path []*Node) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fids[number] != nil {
		return fault.Invalid.Errorf("fid %d is in use", number)
	}
	if len(c.fids) >= limit.Fids {
		return fault.Limit.Errorf("a connection can hold %d fids", limit.Fids)
	}
	f := &fid{path: path}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	c.fids[number] = f
	return nil
}
