// Package rpc speaks JSON-RPC, framed as in the Language Server Protocol, to a
// program in a sandbox.Box.
package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"time"
	"unicode"

	"github.com/sourcegraph/jsonrpc2"

	"ollie/runtime/sandbox"
	"ollie/runtime/text"
)

// A Peer is a running program.
type Peer struct {
	conn    *jsonrpc2.Conn
	process *sandbox.Process
	stderr  *sandbox.Output
	input   io.Closer
}

// A Handler answers what the program asks or announces. It must not block.
type Handler func(method string, params []byte) any

type stream struct {
	*io.PipeReader
	*io.PipeWriter
}

func (s stream) Close() error { return errors.Join(s.PipeReader.Close(), s.PipeWriter.Close()) }

// Start starts a program.
func Start(box *sandbox.Box, argv []string, handle Handler) (*Peer, error) {
	stdin, send := io.Pipe()
	receive, stdout := io.Pipe()
	ours, p := stream{receive, send}, &Peer{input: send, stderr: sandbox.NewOutput(2 << 10)}
	var err error
	if p.process, err = box.Start(sandbox.Command{Argv: argv, Stdin: stdin, Stdout: stdout, Stderr: p.stderr}); err != nil {
		ours.Close()
		return nil, err
	}
	handler := jsonrpc2.HandlerWithError(func(_ context.Context, _ *jsonrpc2.Conn, req *jsonrpc2.Request) (any, error) {
		if req.Params == nil {
			return handle(req.Method, nil), nil
		}
		return handle(req.Method, *req.Params), nil
	})
	p.conn = jsonrpc2.NewConn(context.Background(), jsonrpc2.NewBufferedStream(ours, jsonrpc2.VSCodeObjectCodec{}), handler,
		jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	go func() {
		select {
		case <-p.process.Done():
			stdin.Close()
			stdout.Close()
		case <-p.conn.DisconnectNotify():
			p.process.Kill()
		}
	}()
	return p, nil
}

// A Refusal is an error that the program replied with. It is still there.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Call makes a request, and decodes the reply into result, which may be nil.
func (p *Peer) Call(ctx context.Context, method string, params, result any) error {
	return p.within(ctx, func() error { return p.conn.Call(ctx, method, params, result) })
}

// Notify sends a notification.
func (p *Peer) Notify(ctx context.Context, method string, params any) error {
	return p.within(ctx, func() error { return p.conn.Notify(ctx, method, params) })
}

// within gives up when ctx ends, even on a write to a program that has stopped reading.
func (p *Peer) within(ctx context.Context, send func() error) error {
	sent := make(chan error, 1)
	go func() { sent <- send() }()
	select {
	case <-ctx.Done():
	case err := <-sent:
		if refusal, ok := errors.AsType[*jsonrpc2.Error](err); ok {
			return Refusal(refusal.Message)
		} else if err == nil {
			return nil
		} else if ctx.Err() == nil {
			p.Close()
			return fmt.Errorf("it ended unexpectedly: %s", p.Complaint())
		}
	}
	return context.Cause(ctx)
}

// Silent is the Complaint of a program that made none.
const Silent = "it said nothing"

// Complaint is the end of what the program wrote to stderr. It has only whole
// words, since part of a secret could not be recognised and hidden.
func (p *Peer) Complaint() string {
	all := p.stderr.String()
	said := text.Tail(all, 900)
	if len(said) < len(all) {
		said = strings.TrimLeftFunc(said, func(r rune) bool { return !unicode.IsSpace(r) })
	}
	return cmp.Or(text.Line(said), Silent)
}

// Done is closed once the program has exited.
func (p *Peer) Done() <-chan struct{} { return p.process.Done() }

// Alive reports whether p is a program that still runs.
func (p *Peer) Alive() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.Done():
		return false
	default:
		return true
	}
}

// Close kills the program, and waits for that.
func (p *Peer) Close() { p.process.Kill() }

// Hangup ends the program's input, and gives it some time to exit by itself.
func (p *Peer) Hangup(grace time.Duration) {
	p.input.Close()
	select {
	case <-p.Done():
	case <-time.After(grace):
		p.Close()
	}
}
