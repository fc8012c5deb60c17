package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"ollie/runtime/limit"
	"ollie/runtime/mcp/wire"
	"ollie/runtime/text"
)

type bridge struct {
	session atomic.Pointer[mcp.ClientSession]
	changed atomic.Bool // the server has announced a new list of tools
	cancel  context.CancelFunc
}

func (b *bridge) open(ctx context.Context, server wire.Server) ([]wire.Tool, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "ollie", Version: "1"}, &mcp.ClientOptions{
		// No roots: a server that is told of some uses them in place of the
		// directories that the user gave it.
		Capabilities:           &mcp.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { b.changed.Store(true) },
	})
	session, err := client.Connect(ctx, transport(server), nil)
	if errors.Is(err, exec.ErrNotFound) && strings.Contains(server.Argv[0], " ") {
		return nil, errors.New("command must be the program alone; list its arguments under args")
	} else if err != nil {
		return nil, err
	}
	b.session.Store(session)
	go func() { log.Fatalf("the connection ended: %v", session.Wait()) }()
	return b.tools(ctx)
}

func transport(server wire.Server) mcp.Transport {
	if server.URL != "" {
		return &mcp.StreamableClientTransport{Endpoint: server.URL, HTTPClient: &http.Client{
			Transport: withHeaders(server.Headers),
			CheckRedirect: func(req *http.Request, via []*http.Request) error {
				if origin := func(u *url.URL) string { return u.Scheme + u.Host }; origin(req.URL) != origin(via[0].URL) || len(via) > 3 {
					return errors.New("it redirects elsewhere, where its headers must not go; correct the url")
				}
				return nil
			},
		}}
	}
	for name, value := range server.Env {
		os.Setenv(name, value) // so that a PATH there finds the command too
	}
	cmd := exec.Command(server.Argv[0], server.Argv[1:]...)
	cmd.Stderr = os.Stderr
	return &mcp.CommandTransport{Command: cmd}
}

type withHeaders map[string]string

func (h withHeaders) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range h {
		req.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(req)
}

func (b *bridge) tools(ctx context.Context) ([]wire.Tool, error) {
	tools := []wire.Tool{}
	for t, err := range b.session.Load().Tools(ctx, nil) {
		if err != nil {
			return nil, err
		} else if len(tools) == limit.MCPTools {
			return nil, fmt.Errorf("it has more than %d tools, which is the limit; have it offer fewer", limit.MCPTools)
		}
		// Model servers refuse a whole request over a schema that lacks these.
		schema, _ := t.InputSchema.(map[string]any)
		if schema == nil {
			schema = map[string]any{}
		}
		if schema["type"] = "object"; schema["properties"] == nil {
			schema["properties"] = map[string]any{}
		}
		delete(schema, "$schema")
		raw, err := json.Marshal(schema)
		if err != nil {
			return nil, err
		}
		tools = append(tools, wire.Tool{Name: t.Name, Description: text.Head(text.Clean(t.Description), limit.Note), Schema: raw})
	}
	return tools, nil
}

// refusal reports whether err is a working server's answer. The SDK has codes
// of its own for a connection that is closing, and for an HTTP error.
func refusal(err error) bool {
	const closing, rejected = -32004, -32005
	_, answered := errors.AsType[*jsonrpc.Error](err)
	return answered && !errors.Is(err, &jsonrpc.Error{Code: closing}) && !errors.Is(err, &jsonrpc.Error{Code: rejected})
}

func (b *bridge) call(ctx context.Context, req wire.Request) (wire.Result, error) {
	reply, err := b.session.Load().CallTool(ctx, &mcp.CallToolParams{Name: req.Tool, Arguments: req.Args})
	if err != nil {
		if ctx.Err() == nil && !refusal(err) {
			log.Fatal(err) // so the daemon quotes the server's last words, and connects anew for the next call
		}
		return wire.Result{}, err
	}
	result := wire.Result{Failed: reply.IsError}
	var lines []string
	for _, part := range reply.Content {
		switch part := part.(type) {
		case *mcp.TextContent:
			lines = append(lines, part.Text)
		case *mcp.ImageContent:
			result.Images = append(result.Images, part.Data)
		case *mcp.ResourceLink:
			lines = append(lines, fmt.Sprintf("[a link to %s: %s]", part.Name, part.URI))
		case *mcp.EmbeddedResource:
			switch r := part.Resource; {
			case r == nil:
			case r.Blob == nil:
				lines = append(lines, r.URI+":\n"+r.Text)
			case strings.HasPrefix(r.MIMEType, "image/"):
				result.Images = append(result.Images, r.Blob)
			default:
				lines = append(lines, fmt.Sprintf("[%s: %d bytes of %s, not shown]", r.URI, len(r.Blob), r.MIMEType))
			}
		default:
			lines = append(lines, "[sound or other content, not shown]")
		}
	}
	if lines == nil && reply.StructuredContent != nil {
		data, _ := json.Marshal(reply.StructuredContent)
		lines = append(lines, string(data))
	}
	result.Text = text.Clip(strings.Join(lines, "\n"), limit.Prompt)
	if b.changed.Swap(false) {
		result.Tools, _ = b.tools(ctx) // the old list stays, and the result counts
	}
	return result, nil
}
