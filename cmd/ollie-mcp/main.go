// Command ollie-mcp speaks to one MCP server for the daemon, which starts it.
package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"

	"github.com/sourcegraph/jsonrpc2"
	"golang.org/x/term"

	"ollie/runtime/mcp/wire"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 || term.IsTerminal(0) {
		log.Fatal("ollie-mcp is started by the daemon, for each server under `mcp` in config.yaml")
	}
	stdio := struct {
		io.ReadCloser
		io.Writer
	}{os.Stdin, os.Stdout}
	b := &bridge{cancel: func() {}}
	<-jsonrpc2.NewConn(context.Background(), jsonrpc2.NewBufferedStream(stdio, jsonrpc2.VSCodeObjectCodec{}), b).DisconnectNotify()
	b.cancel()
	if session := b.session.Load(); session != nil {
		session.Close()
	}
}

// Handle works in the background, so that it can hear a Cancel.
func (b *bridge) Handle(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) {
	if req.Method == wire.Cancel || req.Params == nil {
		b.cancel()
		return
	}
	working := ctx
	if req.Method == wire.Call {
		working, b.cancel = context.WithCancel(ctx)
	}
	go func() {
		if result, err := b.do(working, req.Method, *req.Params); err != nil {
			_ = conn.ReplyWithError(ctx, req.ID, &jsonrpc2.Error{Message: err.Error()})
		} else {
			_ = conn.Reply(ctx, req.ID, result)
		}
	}()
}

func (b *bridge) do(ctx context.Context, method string, params []byte) (any, error) {
	if method == wire.Open {
		var server wire.Server
		if err := json.Unmarshal(params, &server); err != nil {
			return nil, err
		}
		return b.open(ctx, server)
	}
	var req wire.Request
	if err := json.Unmarshal(params, &req); err != nil {
		return nil, err
	}
	return b.call(ctx, req)
}
