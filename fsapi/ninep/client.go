package ninep

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"9fans.net/go/plan9"

	"ollie/runtime/limit"
)

// ErrUnreachable means that no server answers, or no longer does.
var ErrUnreachable = errors.New("cannot reach the daemon")

// A Client is a connection to a server. It is safe for concurrent use.
type Client struct {
	Root Fid
	PID  int // the server's, on a Unix socket

	socket net.Conn
	unit   int
	fids   atomic.Uint32
	dead   chan struct{}

	mu      sync.Mutex
	tag     uint16
	waiting map[uint16]chan *plan9.Fcall
}

// Dial connects and attaches. The token, which TCP needs, is the attach name.
func Dial(ctx context.Context, address, token string) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, limit.Attach)
	defer cancel()
	network, address := Address(address)
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	c := &Client{socket: socket, dead: make(chan struct{}), waiting: map[uint16]chan *plan9.Fcall{}}
	c.Root.Client = c
	go c.listen()
	if network == "unix" {
		c.PID, err = peer(socket)
	}
	var r *plan9.Fcall
	if err == nil {
		r, err = c.call(ctx, &plan9.Fcall{Type: plan9.Tversion, Msize: maxMessage, Version: plan9.VERSION9P})
	}
	if err == nil && (r.Version != plan9.VERSION9P || r.Msize <= plan9.IOHDRSZ) {
		err = fmt.Errorf("%s does not speak 9P2000", address)
	}
	if err == nil {
		c.unit = int(min(r.Msize, maxMessage) - plan9.IOHDRSZ)
		_, err = c.call(ctx, &plan9.Fcall{Type: plan9.Tattach, Afid: plan9.NOFID, Uname: cmp.Or(os.Getenv("USER"), "none"), Aname: token})
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close hangs up. What was written to a file that is still open is dropped.
func (c *Client) Close() { c.socket.Close() }

// Dead reports whether the connection has ended.
func (c *Client) Dead() bool {
	select {
	case <-c.dead:
		return true
	default:
		return false
	}
}

func (c *Client) listen() {
	defer close(c.dead)
	defer c.Close()
	for in := bufio.NewReader(c.socket); ; {
		r, err := receive(in, maxMessage)
		if err != nil {
			return
		}
		c.mu.Lock()
		reply := c.waiting[r.Tag]
		c.mu.Unlock()
		select {
		case reply <- r:
		default:
		}
	}
}

// send gives t a tag, which is held until free is called.
func (c *Client) send(t *plan9.Fcall) (reply chan *plan9.Fcall, free func()) {
	reply = make(chan *plan9.Fcall, 1)
	c.mu.Lock()
	for c.tag++; c.tag == plan9.NOTAG || c.waiting[c.tag] != nil; {
		c.tag++
	}
	if t.Tag = c.tag; t.Type == plan9.Tversion {
		t.Tag = plan9.NOTAG
	}
	c.waiting[t.Tag] = reply
	c.mu.Unlock()
	if plan9.WriteFcall(c.socket, t) != nil {
		c.Close()
	}
	return reply, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, t.Tag)
	}
}

// call flushes its request when ctx ends. A reply that comes first still counts.
func (c *Client) call(ctx context.Context, t *plan9.Fcall) (r *plan9.Fcall, err error) {
	reply, free := c.send(t)
	defer free()
	select {
	case r = <-reply:
	case <-c.dead:
	case <-ctx.Done():
		flushed, free := c.send(&plan9.Fcall{Type: plan9.Tflush, Oldtag: t.Tag})
		defer free()
		select {
		case <-flushed:
			err = ctx.Err()
		case <-c.dead:
		case <-time.After(limit.Attach):
			c.Close()
		}
	}
	if r == nil && len(reply) > 0 {
		r = <-reply
	}
	switch {
	case r == nil:
		return nil, cmp.Or(err, fmt.Errorf("%w: the connection ended", ErrUnreachable))
	case r.Type == plan9.Rerror:
		return nil, parseError(r.Ename)
	case r.Type != t.Type+1:
		return nil, plan9.ProtocolError("the reply is of the wrong type")
	}
	return r, nil
}
