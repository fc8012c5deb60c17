package acp

import (
	"context"
	"log"

	sdk "github.com/coder/acp-go-sdk"

	"ollie/dbusapi/client"
)

// passServers gives a session the editor's MCP servers.
func (b *bridge) passServers(ctx context.Context, id string, servers []sdk.McpServer) error {
	var list []client.MCPServer
	for _, server := range servers {
		passed := client.MCPServer{Env: map[string]string{}, Headers: map[string]string{}}
		switch {
		case server.Stdio != nil:
			passed.Name, passed.Command, passed.Args = server.Stdio.Name, server.Stdio.Command, server.Stdio.Args
			for _, variable := range server.Stdio.Env {
				passed.Env[variable.Name] = variable.Value
			}
		case server.Http != nil:
			passed.Name, passed.URL = server.Http.Name, server.Http.Url
			for _, header := range server.Http.Headers {
				passed.Headers[header.Name] = header.Value
			}
		default:
			log.Print("leaving out an MCP server: only stdio and http are spoken")
			continue
		}
		list = append(list, passed)
	}
	return b.bus.Sessions(ctx, "SetMCPServers", id, list).Err
}
