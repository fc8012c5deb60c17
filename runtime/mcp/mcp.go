// Package mcp runs a session's Model Context Protocol servers. The protocol
// itself is spoken by ollie-mcp, one for each server, so that the daemon and
// its sandbox helpers do not carry the SDK.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"ollie/runtime/config"
	"ollie/runtime/limit"
	"ollie/runtime/mcp/wire"
	"ollie/runtime/rpc"
	"ollie/runtime/sandbox"
)

// A Server starts on first use, and again after it has died or been idle.
type Server struct {
	Name string
	config.MCPServer
	Spec sandbox.Spec // unconfined; where it runs

	tools atomic.Pointer[[]wire.Tool]

	mu   sync.Mutex // held for a whole call
	box  *sandbox.Box
	peer *rpc.Peer
	idle *time.Timer
}

// Tools returns the tools as last heard of, and whether they ever were.
func (s *Server) Tools() ([]wire.Tool, bool) {
	if tools := s.tools.Load(); tools != nil {
		return *tools, true
	}
	return nil, false
}

// Start makes sure that the server runs, and that its Tools are known.
func (s *Server) Start(ctx context.Context, cfg *config.Config) error {
	return s.use(ctx, cfg, func(context.Context) error { return nil })
}

// Call calls a tool. It is never tried twice, since it may have taken effect.
func (s *Server) Call(ctx context.Context, cfg *config.Config, req wire.Request) (wire.Result, error) {
	result := new(wire.Result)
	if err := s.use(ctx, cfg, func(ctx context.Context) error { return s.peer.Call(ctx, wire.Call, req, result) }); err != nil {
		return wire.Result{}, err
	}
	if result.Tools != nil {
		s.tools.Store(&result.Tools)
	}
	result.Text = s.redact(result.Text, result.Failed)
	return *result, nil
}

func (s *Server) use(turn context.Context, cfg *config.Config, f func(context.Context) error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	patience := cmp.Or(s.Timeout, limit.MCPCall)
	ctx, cancel := context.WithTimeoutCause(turn, patience, fmt.Errorf("no answer within %s, so it was stopped", patience))
	defer cancel()
	if !s.peer.Alive() {
		s.stop()
		err = s.start(ctx, cfg)
	}
	started := err == nil
	if started {
		s.idle.Stop()
		err = f(ctx)
	}
	switch _, refused := errors.AsType[rpc.Refusal](err); {
	case started && turn.Err() != nil: // an interrupt should not cost the server its state
		brief, cancel := context.WithTimeout(context.WithoutCancel(turn), 50*time.Millisecond)
		defer cancel()
		_ = s.peer.Notify(brief, wire.Cancel, nil) // if it is stuck, the next call finds out
		fallthrough
	case started && (err == nil || refused):
		s.idle.Reset(cfg.ServerIdle)
	default:
		s.stop()
	}
	if err != nil {
		return fmt.Errorf("the MCP server %s: %s", s.Name, s.redact(err.Error(), true))
	}
	return nil
}

// start gives the server a Box of its own, whose end takes every descendant with it.
func (s *Server) start(ctx context.Context, cfg *config.Config) error {
	if s.Unset != "" {
		return fmt.Errorf("%s is not set; put it in %s", s.Unset, cfg.EnvFile())
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if s.box, err = sandbox.Start(ctx, cfg, s.Spec, func() {}); err != nil {
		return err
	}
	if s.peer, err = rpc.Start(s.box, []string{filepath.Join(filepath.Dir(self), "ollie-mcp")}, func(string, []byte) any { return nil }); err != nil {
		return fmt.Errorf("ollie-mcp must be installed beside the daemon: %w", err)
	}
	var tools []wire.Tool
	server := wire.Server{Argv: append([]string{s.Command}, s.Args...), Env: s.Env, URL: s.URL, Headers: s.Headers}
	if err := s.peer.Call(ctx, wire.Open, server, &tools); err != nil {
		s.peer.Close()
		if said := s.peer.Complaint(); said != rpc.Silent && !strings.Contains(err.Error(), said) {
			err = fmt.Errorf("%w (on stderr: %s)", err, said)
		}
		return fmt.Errorf("it did not start: %w", err)
	}
	s.tools.Store(&tools)
	s.idle = time.AfterFunc(cfg.ServerIdle, s.Stop)
	return nil
}

// Stop ends the server and all that it started.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
}

func (s *Server) stop() {
	if s.idle != nil {
		s.idle.Stop()
	}
	if s.peer.Alive() {
		s.peer.Hangup(500 * time.Millisecond)
	}
	if s.box != nil {
		s.box.Close()
	}
	s.box, s.peer = nil, nil
}
