package dbusapi

import (
	"ollie/dbusapi/client"
	"ollie/runtime"
	"ollie/runtime/config"
)

func (sessions) SetMCPServers(s *runtime.Session, list []client.MCPServer) error {
	servers := map[string]config.MCPServer{}
	for _, m := range list {
		servers[m.Name] = config.MCPServer{Command: m.Command, Args: m.Args, Env: m.Env, URL: m.URL, Headers: m.Headers}
	}
	return s.SetMCPServers(servers)
}
