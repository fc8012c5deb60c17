package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"ollie/runtime/backend"
	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/mcp"
	"ollie/runtime/mcp/wire"
	"ollie/runtime/picture"
	"ollie/runtime/text"
	"ollie/runtime/tool"
)

// An MCP server stands among the tools as mcp_SERVER. Loading that starts it,
// and from then on the model is offered its tools, as mcp_SERVER_TOOL.
const mcpPrefix = "mcp_"

// mcpServers are a session's. Their lock may be taken with the session's held.
type mcpServers struct {
	mu     sync.Mutex
	passed map[string]config.MCPServer // by a client; not stored, since they hold its tokens
	known  map[string]*mcp.Server
}

// SetMCPServers gives the session a client's own servers, in place of those
// given before, until the daemon stops.
func (s *Session) SetMCPServers(servers map[string]config.MCPServer) error {
	passed := map[string]config.MCPServer{}
	for name, server := range servers {
		if err := server.Check(); err != nil {
			return fault.Invalid.Errorf("invalid MCP server %.40q: %w", name, err)
		}
		short := text.Head(tool.ToolName(name), 32)
		if _, taken := passed[short]; taken || short == "" {
			return fault.Invalid.Errorf("invalid MCP server %.40q: it needs a name of its own", name)
		}
		passed[short] = server
	}
	s.mcp.mu.Lock()
	defer s.mcp.mu.Unlock()
	s.mcp.passed = passed
	return nil
}

func (a *agent) grants(server string) bool {
	return slices.Contains(a.MCP, server) || slices.Contains(a.MCP, "*") || slices.Contains(a.AutoLoad, mcpPrefix+server)
}

// serverTool stands for a server whose tools are not loaded.
func serverTool(name string, server config.MCPServer) tool.Tool {
	return tool.Tool{
		Tool: backend.Tool{Name: mcpPrefix + name, Description: cmp.Or(server.Description, "The tools of the MCP server "+name+".")},
		Run: func(_ context.Context, h tool.Host, _ json.RawMessage) (string, error) {
			return "loaded the server's tools; call one of those", h.Load(mcpPrefix + name)
		},
	}
}

// grantServers gives r the servers that the agents, from the session's own up
// to the top, all grant. Servers run outside the sandbox, so an agent that is
// read-only or held to its mounts gets none.
func (s *Session) grantServers(r *rig, agents []*agent) {
	s.mcp.mu.Lock()
	defer s.mcp.mu.Unlock()
	if len(r.cfg.MCP)+len(s.mcp.passed)+len(s.mcp.known)+len(r.declared) == 0 {
		return
	}
	r.tools, r.servers = maps.Clone(r.tools), map[string]*mcp.Server{}
	for _, name := range r.declared {
		delete(r.tools, mcpPrefix+name)
	}
	granted := map[string]config.MCPServer{}
	if len(agents) == 1 && r.AllowTools == nil {
		maps.Copy(granted, s.mcp.passed)
	}
	for name, server := range r.cfg.MCP {
		usable := len(agents) == 1 || len(server.Trusted) > 0 // a child has only trusted tools
		if usable && !slices.ContainsFunc(agents, func(a *agent) bool { return !a.grants(name) }) {
			granted[name] = server
		}
	}
	if r.access.ReadOnly || r.vfs != nil {
		clear(granted)
	}
	for name, server := range s.mcp.known {
		if _, ok := granted[name]; !ok {
			go server.Stop()
		}
	}
	if s.mcp.known == nil {
		s.mcp.known = map[string]*mcp.Server{}
	}
	for name, declared := range granted {
		server, spec := s.mcp.known[name], s.spec(r, tool.Full)
		if server == nil || !reflect.DeepEqual(server.MCPServer, declared) || !reflect.DeepEqual(server.Spec, spec) {
			if server != nil {
				go server.Stop() // after any call that it is in
			}
			server = &mcp.Server{Name: name, MCPServer: declared, Spec: spec}
		}
		s.mcp.known[name], r.servers[mcpPrefix+name], r.tools[mcpPrefix+name] = server, server, serverTool(name, declared)
	}
}

func (m *mcpServers) stop() {
	m.mu.Lock()
	known := slices.Collect(maps.Values(m.known))
	m.mu.Unlock()
	for _, server := range known {
		server.Stop()
	}
}

// serves reports whether name stands for a server that is loaded, and whose tools are known.
func (r *rig) serves(name string, meta *Meta) bool {
	server := r.servers[name]
	if server == nil {
		return false
	}
	_, known := server.Tools()
	return known && (slices.Contains(r.AutoLoad, name) || slices.Contains(meta.Tools, name))
}

// startServers learns the tools of the servers that the session has loaded. One
// that fails is a notice, and is loadable again.
func (t *turn) startServers() error {
	loaded := slices.Concat(t.rig.AutoLoad, t.Meta().Tools)
	failures := make([]error, len(loaded))
	var starting sync.WaitGroup
	for i, name := range loaded {
		if t.rig.servers[name] != nil {
			starting.Go(func() { failures[i] = t.learnTools(name) })
		}
	}
	starting.Wait()
	if err := errors.Join(failures...); err != nil && t.ctx.Err() == nil {
		return t.Notice(t.m.Backends.Redact(t.rig.cfg, err.Error()))
	}
	return nil
}

// learnTools starts the server that name stands for, if there is one and its tools are not known.
func (t *turn) learnTools(name string) error {
	if server := t.rig.servers[name]; server != nil {
		if _, known := server.Tools(); !known {
			return server.Start(t.ctx, t.rig.cfg)
		}
	}
	return nil
}

// findMCP returns the MCP tool of this name, if its server has been started.
func (t *turn) findMCP(name string) (tool.Tool, bool) {
	for _, key := range slices.Sorted(maps.Keys(t.rig.servers)) {
		for _, found := range t.mcpTools(t.rig.servers[key]) {
			if found.Name == name {
				return found, true
			}
		}
	}
	return tool.Tool{}, false
}

// mcpTools returns a server's tools. A child cannot ask to leave the sandbox,
// so it has only the trusted ones.
func (s *Session) mcpTools(server *mcp.Server) (tools []tool.Tool) {
	offered, _ := server.Tools()
	for _, o := range offered {
		trusted := slices.Contains(server.Trusted, o.Name) || slices.Contains(server.Trusted, "*")
		if !trusted && s.Meta().Parent != "" {
			continue
		}
		name := mcpPrefix + server.Name + "_" + o.Name
		if safe := tool.ToolName(name); safe != name { // two names must not become one
			name = fmt.Sprintf("%.55s_%08x", safe, crc32.ChecksumIEEE([]byte(name)))
		}
		tools = append(tools, tool.Tool{
			Tool: backend.Tool{Name: name, Description: o.Description, Schema: o.Schema},
			Run: func(ctx context.Context, h tool.Host, args json.RawMessage) (string, error) {
				return h.(*turn).callMCP(ctx, server, wire.Request{Tool: o.Name, Args: args}, trusted)
			},
		})
	}
	return tools
}

func (t *turn) callMCP(ctx context.Context, server *mcp.Server, req wire.Request, trusted bool) (string, error) {
	if grant := tool.Elevation("mcp:" + server.Name + "/" + req.Tool); !trusted && !slices.Contains(t.Meta().Grants, grant) {
		answer, err := t.askPerson(ctx, Approval{
			Kind: "mcp", Summary: fmt.Sprintf("call %s on the MCP server %s", text.Excerpt(text.Printable(req.Tool), 64), server.Name),
			Command: fmt.Sprintf("%s(%s)", req.Tool, req.Args), Lasting: true,
		})
		if answer == AllowSession && err == nil {
			err = t.grant(grant)
		}
		if err != nil {
			return "", err
		}
	}
	t.mayWrite(ctx)
	result, err := server.Call(ctx, t.rig.cfg, req)
	for _, data := range result.Images {
		image, problem := picture.Fit(data)
		var note string
		if problem == nil {
			note, problem = t.Show(ctx, image)
		}
		if problem != nil {
			note = "[an image is not shown: " + problem.Error() + "]"
		}
		result.Text = strings.TrimPrefix(result.Text+"\n"+note, "\n")
	}
	if result.Failed {
		err = errors.New("the tool failed")
	}
	return result.Text, err
}
