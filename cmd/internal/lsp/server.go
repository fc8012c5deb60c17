// Package lsp is a language server that offers the daemon's completions.
package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"ollie/dbusapi/client"
)

// The protocol's own numbers.
const (
	syncIncremental  = 2
	messageWarning   = 2
	codeCancelled    = -32800
	kindText         = 1
	insertUnindented = 1
)

type object = map[string]any

type resource struct{ URI, Text string }

// params has the fields that any method reads.
type params struct {
	TextDocument   resource
	Position       position
	ContentChanges []change
	ID             jsonrpc2.ID

	RootURI          string
	WorkspaceFolders []resource
	Event            struct{ Added, Removed []resource }
	Capabilities     struct {
		TextDocument struct{ InlineCompletion *struct{} }
	}
}

// A server reads one message at a time, so that edits and requests keep their order.
type server struct {
	bus       *client.Client
	cwd       string
	folders   map[string]bool
	documents map[string]string // by URI

	mu        sync.Mutex
	waiting   map[jsonrpc2.ID]context.CancelFunc
	complaint string // the error that the user was last shown
	abrupt    bool   // the editor said exit before shutdown
	shutDown  bool
}

// Serve speaks to an editor until it leaves. cwd stands in for a workspace.
func Serve(ctx context.Context, bus *client.Client, cwd string, in io.ReadCloser, out io.Writer) error {
	s := &server{bus: bus, cwd: cwd, folders: map[string]bool{}, documents: map[string]string{}, waiting: map[jsonrpc2.ID]context.CancelFunc{}}
	conn := jsonrpc2.NewConn(ctx, jsonrpc2.NewBufferedStream(struct {
		io.ReadCloser
		io.Writer
	}{in, out}, jsonrpc2.VSCodeObjectCodec{}), s)
	select {
	case <-conn.DisconnectNotify():
	case <-ctx.Done():
	case <-bus.Conn.Context().Done():
		return errors.New("the session bus has gone")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.abrupt {
		return errors.New("the editor sent exit before shutdown")
	}
	return nil
}

// Handle implements jsonrpc2.Handler. A write fails only if the editor has gone, which Serve sees.
func (s *server) Handle(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) {
	refuse := func(code int64, message string) {
		if !req.Notif {
			_ = conn.ReplyWithError(ctx, req.ID, &jsonrpc2.Error{Code: code, Message: message})
		}
	}
	var p params
	if req.Params != nil {
		if err := json.Unmarshal(*req.Params, &p); err != nil {
			refuse(jsonrpc2.CodeInvalidParams, err.Error())
			return
		}
	}
	switch uri := p.TextDocument.URI; req.Method {
	case "initialize":
		s.setFolders(append(p.WorkspaceFolders, resource{URI: p.RootURI}), true)
		_ = conn.Reply(ctx, req.ID, object{"serverInfo": object{"name": "ollie"}, "capabilities": capabilities(p.Capabilities.TextDocument.InlineCompletion != nil)})
	case "workspace/didChangeWorkspaceFolders":
		s.setFolders(p.Event.Removed, false)
		s.setFolders(p.Event.Added, true)
	case "textDocument/didOpen":
		s.documents[uri] = p.TextDocument.Text
	case "textDocument/didChange":
		for _, c := range p.ContentChanges {
			s.documents[uri] = c.apply(s.documents[uri])
		}
	case "textDocument/didClose":
		delete(s.documents, uri)
	case "textDocument/inlineCompletion", "textDocument/completion":
		if _, open := s.documents[uri]; open {
			s.complete(ctx, conn, req, uri, p.Position)
		} else {
			refuse(jsonrpc2.CodeInvalidParams, "the document is not open: "+uri)
		}
	default:
		if !s.control(ctx, conn, req, p.ID) {
			refuse(jsonrpc2.CodeMethodNotFound, "ollie only completes; it has no "+req.Method)
		}
	}
}

// control handles the methods that are about the conversation itself.
func (s *server) control(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request, id jsonrpc2.ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch req.Method {
	case "$/cancelRequest":
		if cancel := s.waiting[id]; cancel != nil {
			cancel()
		}
	case "shutdown":
		s.shutDown = true
		_ = conn.Reply(ctx, req.ID, nil)
	case "exit":
		s.abrupt = !s.shutDown
		conn.Close()
	default:
		return false
	}
	return true
}

// capabilities offers the menu only to an editor with no ghost text. One that
// had both would ask twice, and each request would cancel the other.
func capabilities(inline bool) object {
	can := object{
		"textDocumentSync":         object{"openClose": true, "change": syncIncremental},
		"inlineCompletionProvider": true,
		"workspace":                object{"workspaceFolders": object{"supported": true, "changeNotifications": true}},
	}
	if !inline {
		can["completionProvider"] = object{"triggerCharacters": []string{".", "(", " "}}
	}
	return can
}
