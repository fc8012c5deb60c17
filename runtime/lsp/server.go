// Package lsp asks language servers about a project. They run in the session's
// sandbox, and this package reads no file itself.
package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"ollie/runtime/limit"
	"ollie/runtime/rpc"
	"ollie/runtime/sandbox"
)

type object = map[string]any

// A Set holds a session's servers, one for each language. A server ends when it
// has been idle.
type Set struct {
	// Quiet is called when a server has ended, and its sandbox may be empty.
	Quiet func()

	idle atomic.Int64 // a time.Duration

	mu      sync.Mutex // held for a whole question
	servers map[string]*server
}

type server struct {
	*rpc.Peer
	box     *sandbox.Box
	idle    *time.Timer
	pulls   bool // it gives diagnostics when asked, and need not be waited for
	relays  bool // it passes requests on to TypeScript's own server
	version int
	stamps  map[string]string // the project's files, as it last heard of them

	mu        sync.Mutex
	awaited   string // the path whose diagnostics go to published
	published chan gjson.Result
}

// A Source is a file, and the state of the project around it, as the sandbox shows them.
type Source struct {
	Path, Text string
	Stamps     map[string]string // by path: something that changes when the file does
}

// SetIdle says how long a server stays after a question.
func (set *Set) SetIdle(d time.Duration) { set.idle.Store(int64(d)) }

// Running reports whether a server for path is at work in box.
func (set *Set) Running(box *sandbox.Box, path string) bool {
	set.mu.Lock()
	defer set.mu.Unlock()
	if len(set.servers) == 0 {
		return false
	}
	l, ok := languageOf(path)
	s := set.servers[l.commands[0]]
	return ok && s != nil && s.box == box && s.Alive()
}

// Ask opens a file in its server, which it starts if need be, for as long as ask runs.
func (set *Set) Ask(ctx context.Context, box *sandbox.Box, source Source, ask func(context.Context, *Document) error) error {
	l, ok := languageOf(source.Path)
	if !ok {
		return fmt.Errorf("ollie knows no language server for %s", filepath.Base(source.Path))
	}
	set.mu.Lock()
	defer set.mu.Unlock()
	hung := fmt.Errorf("no answer within %s, so it was stopped", limit.LSPCall)
	ctx, cancel := context.WithTimeoutCause(ctx, limit.LSPCall, hung)
	defer cancel()
	s, err := set.server(ctx, box, l)
	if err == nil {
		s.idle.Stop()
		defer s.idle.Reset(time.Duration(set.idle.Load()))
		if err = s.open(ctx, source, l, ask); errors.Is(err, hung) {
			s.Close()
		}
	}
	if err != nil {
		return fmt.Errorf("the language server (%s): %w", l.programs(), err)
	}
	return nil
}

func (set *Set) server(ctx context.Context, box *sandbox.Box, l language) (_ *server, err error) {
	if s := set.servers[l.commands[0]]; s != nil && s.box == box && s.Alive() {
		return s, nil
	} else if s != nil {
		s.Close()
	}
	s := &server{box: box, published: make(chan gjson.Result, 1)}
	for _, command := range l.commands {
		if s.Peer, err = rpc.Start(box, strings.Fields(command), s.hear); err == nil {
			break
		}
	}
	if err != nil && len(l.commands) > 1 {
		return nil, fmt.Errorf("none of them could be started; of the last: %w", err)
	} else if err != nil {
		return nil, err
	}
	s.idle = time.AfterFunc(limit.LSPCall, s.Close) // Ask sets it
	go func() {
		<-s.Done()
		s.idle.Stop()
		set.Quiet()
	}()
	if err := s.initialize(ctx); err != nil {
		s.Close()
		return nil, err
	}
	if set.servers == nil {
		set.servers = map[string]*server{}
	}
	set.servers[l.commands[0]] = s
	return s, nil
}

func (s *server) initialize(ctx context.Context) error {
	reply, err := s.call(ctx, "initialize", object{
		"processId": nil, "rootUri": uriOf(s.box.Dir),
		"workspaceFolders": []object{{"uri": uriOf(s.box.Dir), "name": filepath.Base(s.box.Dir)}},
		"initializationOptions": object{
			"pullDiagnostics": true, "symbolScope": "workspace", // for gopls
			"tsserver": object{"useSyntaxServer": "never"}, // which would answer from one file while the project loads
		},
		"capabilities": object{"textDocument": object{
			"diagnostic": object{}, "publishDiagnostics": object{"versionSupport": true},
			"documentSymbol": object{"hierarchicalDocumentSymbolSupport": true},
		}},
	})
	if err != nil {
		return err
	}
	s.pulls = reply.Get("capabilities.diagnosticProvider").IsObject()
	s.relays = strings.Contains(reply.Get("capabilities.executeCommandProvider.commands").Raw, relay)
	return s.Notify(ctx, "initialized", object{})
}

func (s *server) call(ctx context.Context, method string, params object) (gjson.Result, error) {
	reply := new(json.RawMessage)
	if err := s.Call(ctx, method, params, reply); err != nil {
		return gjson.Result{}, err
	}
	return gjson.ParseBytes(*reply), nil
}

func (s *server) hear(method string, params []byte) any {
	switch news := gjson.ParseBytes(params); method {
	case "workspace/configuration":
		return make([]any, len(news.Get("items").Array()))
	case "textDocument/publishDiagnostics":
		s.mu.Lock()
		defer s.mu.Unlock()
		if version := news.Get("version").Int(); pathOf(news.Get("uri").Str) == s.awaited && (version == 0 || version == int64(s.version)) {
			s.forgetPublished()
			s.published <- news.Get("diagnostics")
		}
	}
	return nil
}

func (s *server) forgetPublished() {
	select {
	case <-s.published:
	default:
	}
}

// open keeps no file open between questions, so that the disk is the only
// truth, whatever a command or the user has done to it.
func (s *server) open(ctx context.Context, source Source, l language, ask func(context.Context, *Document) error) error {
	if err := s.sync(ctx, source.Stamps); err != nil {
		return err
	}
	if !s.pulls { // any reply shows that the news of the last closing has come
		if _, err := s.call(ctx, "$/sync", object{}); ctx.Err() != nil {
			return err
		}
	}
	s.mu.Lock()
	s.awaited, s.version = source.Path, s.version+1
	s.forgetPublished()
	s.mu.Unlock()
	d := &Document{s, source}
	defer func() {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 50*time.Millisecond)
		defer cancel()
		_ = s.Notify(brief, "textDocument/didClose", d.params()) // if it is stuck, the next question finds out
	}()
	if err := s.Notify(ctx, "textDocument/didOpen", object{"textDocument": object{
		"uri": uriOf(source.Path), "languageId": l.ids[filepath.Ext(source.Path)], "version": s.version, "text": source.Text,
	}}); err != nil {
		return err
	}
	return ask(ctx, d)
}

// sync tells the server which files have changed since its last question.
func (s *server) sync(ctx context.Context, stamps map[string]string) error {
	const created, changed, deleted = 1, 2, 3
	var changes []object
	for path, stamp := range stamps {
		if was, ok := s.stamps[path]; !ok {
			changes = append(changes, object{"uri": uriOf(path), "type": created})
		} else if was != stamp {
			changes = append(changes, object{"uri": uriOf(path), "type": changed})
		}
	}
	for path := range s.stamps {
		if stamps[path] == "" {
			changes = append(changes, object{"uri": uriOf(path), "type": deleted})
		}
	}
	fresh := s.stamps == nil
	if s.stamps = stamps; fresh || changes == nil {
		return nil
	}
	return s.Notify(ctx, "workspace/didChangeWatchedFiles", object{"changes": changes})
}

func uriOf(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

func pathOf(uri string) string {
	if u, err := url.Parse(uri); err == nil && u.Scheme == "file" {
		return u.Path
	}
	return uri
}
