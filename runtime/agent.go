package runtime

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"time"

	"ollie/runtime/backend"
	"ollie/runtime/config"
	"ollie/runtime/mcp"
	"ollie/runtime/profile"
	"ollie/runtime/project"
	"ollie/runtime/sandbox"
	"ollie/runtime/text"
	"ollie/runtime/tool"
	"ollie/runtime/volume"
)

// An agent is a profile, with the tools and skills that there were when a
// session took it up. Later edits to those files apply to later sessions.
type agent struct {
	*profile.Profile
	catalog  map[string]tool.Tool
	skills   []profile.Skill
	declared []string // the MCP servers in its catalog

	spawned chan struct{} // closed once the agentSpawn hook has run
	dismiss context.CancelFunc

	// Under the session's lock:
	spawnOutput, preTurnOutput string
	toolless                   string // a model that the user was told has no tools
	surroundings               *surroundings
}

// surroundings are read once in a spell of work, so that the system prompt
// stays the same and the server's cache hits.
type surroundings struct {
	project                   project.Project
	environment, instructions string
}

func (m *Manager) catalog(cfg *config.Config) map[string]tool.Tool {
	catalog := map[string]tool.Tool{}
	for _, script := range tool.Scripts(cfg.Tools()) {
		t := script.Tool()
		catalog[t.Name] = t
	}
	for name, server := range cfg.MCP {
		catalog[mcpPrefix+name] = serverTool(name, server)
	}
	for _, t := range m.builtin() {
		catalog[t.Name] = t
	}
	return catalog
}

func (m *Manager) loadAgent(cfg *config.Config, name string) (a *agent, err error) {
	a = &agent{catalog: m.catalog(cfg), declared: slices.Collect(maps.Keys(cfg.MCP))}
	if a.Profile, err = profile.Load(cfg, name, slices.Sorted(maps.Keys(a.catalog))); err != nil {
		return nil, err
	}
	var problems []string
	a.skills, problems = profile.Skills(cfg)
	a.Warnings = append(a.Warnings, problems...)
	return a, nil
}

// An AgentInfo describes an agent to someone who is choosing one.
type AgentInfo struct {
	Name, Description string
	Problem           string // why it cannot be used; empty if it can
	Warnings          []string
}

// Agents describes every agent.
func (m *Manager) Agents() []AgentInfo {
	cfg, broken := m.Config.Load()
	var infos []AgentInfo
	for _, name := range m.AgentNames() {
		info := AgentInfo{Name: name}
		a, err := m.loadAgent(cfg, name)
		if err == nil {
			err = a.VFS.Declared(cfg)
		}
		if err = cmp.Or(broken, err); err != nil {
			info.Problem = err.Error()
		} else {
			info.Description, info.Warnings = a.Description, a.Warnings
		}
		infos = append(infos, info)
	}
	return infos
}

// adopt makes a the session's agent, and starts its agentSpawn hook.
func (s *Session) adopt(cfg *config.Config, a *agent) {
	if s.agent != nil {
		s.agent.dismiss()
	}
	s.agent, a.spawned = a, make(chan struct{})
	for _, warning := range a.Warnings {
		if s.load() != nil || s.say(Notice, "warning: "+warning) != nil {
			log.Print(warning)
		}
	}
	if len(a.Hooks.AgentSpawn) == 0 {
		a.dismiss = func() {}
		close(a.spawned)
		return
	}
	ctx, cancel := context.WithCancel(s.m.ctx)
	a.dismiss = cancel
	s.chores.Go(func() {
		defer close(a.spawned)
		output := s.agentSpawn(ctx, cfg, a)
		s.mu.Lock()
		defer s.mu.Unlock()
		a.spawnOutput = output
		s.restLater()
	})
}

func (a *agent) ready() bool {
	select {
	case <-a.spawned:
		return true
	default:
		return false
	}
}

// currentAgent returns the session's agent, which a restored session reads now.
func (s *Session) currentAgent() (*agent, error) {
	if s.agent != nil || s.gone != nil {
		return s.agent, s.gone
	}
	cfg, err := s.m.Config.Load()
	if err != nil {
		return nil, err
	}
	a, err := s.m.loadAgent(cfg, s.Meta().Agent)
	if err == nil {
		s.adopt(cfg, a)
	}
	return a, err
}

// A rig is an agent as one session may use it: held to what its ancestors may do.
type rig struct {
	*agent
	cfg      *config.Config
	access   sandbox.Access
	tools    map[string]tool.Tool   // that it may use, loaded or not
	servers  map[string]*mcp.Server // by the tool that stands for each
	strict   bool
	vfs      *volume.VFS // nil for none
	vfsOwner string      // the key of the session whose per_session root it is
}

// equip takes mu, and returns the session's rig once its agent is ready.
func (s *Session) equip(ctx context.Context) (*rig, error) {
	cfg, err := s.m.Config.Load()
	if err != nil {
		return nil, err
	}
	r := &rig{cfg: cfg, strict: s.Meta().Strict || s.m.Flags.Strict || cfg.Strict}
	var agents []*agent
	for member := s; member != nil; member = member.Parent() {
		member.mu.Lock()
		a, err := member.currentAgent()
		member.mu.Unlock()
		if err != nil {
			return nil, err
		}
		if agents = append(agents, a); member == s {
			r.agent, r.access, r.tools = a, a.Sandbox, a.catalog
		} else {
			r.access = r.access.Narrow(a.Sandbox)
		}
		if err := r.takeVFS(a, member); err != nil {
			return nil, err
		}
		if a.AllowTools != nil {
			r.tools = maps.Clone(r.tools)
			maps.DeleteFunc(r.tools, func(name string, _ tool.Tool) bool { return !a.Allows(name) && name != "tool_load" })
		}
	}
	s.grantServers(r, agents)
	select {
	case <-r.spawned:
		return r, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// offered returns the tools that the model is shown, and the names of those
// that it could load. A tool that is only of use with skills, peers or
// processes comes of itself once there are some.
func (s *Session) offered(r *rig) (tools []tool.Tool, loadable []string) {
	meta := s.Meta()
	names := slices.Concat(r.AutoLoad, meta.Tools)
	var served []tool.Tool
	names = slices.DeleteFunc(names, func(name string) bool { return r.servers[name] != nil })
	needs := map[string]bool{
		"skill": len(r.skills) > 0, "peer_send": len(meta.Peers) > 0, "process": len(s.processes) > 0, "fs_info": r.vfs != nil,
		"execute_code": r.strict && slices.Contains(names, "shell"),
	}
	for _, name := range slices.Sorted(maps.Keys(r.tools)) {
		switch {
		case r.serves(name, meta):
			served = append(served, s.mcpTools(r.servers[name])...)
		case slices.Contains(names, name) || name == "tool_load" || name == "shell" && r.strict:
		case needs[name]:
			names = append(names, name)
		case name != "skill" && name != "peer_send" && name != "fs_info":
			loadable = append(loadable, name)
		}
	}
	if len(loadable) > 0 {
		names = append(names, "tool_load")
	}
	for i, name := range names {
		if t, ok := r.tools[name]; ok && slices.Index(names, name) == i && (name != "shell" || !r.strict) {
			tools = append(tools, t)
		}
	}
	for _, t := range served {
		if !slices.ContainsFunc(tools, func(other tool.Tool) bool { return other.Name == t.Name }) {
			tools = append(tools, t)
		}
	}
	return tools, loadable
}

func (s *Session) surroundings(r *rig) *surroundings {
	if r.surroundings == nil {
		cwd := s.Meta().Cwd
		proj := project.Find(cwd, r.cfg.Home)
		r.surroundings = &surroundings{proj, profile.Environment(cwd, proj, time.Now()), profile.Instructions(cwd, proj)}
		if layout, err := s.layout(r); err == nil && layout.Rooted() { // the project is out of its reach
			r.surroundings = &surroundings{proj, profile.Environment(layout.Cwd, project.Project{}, time.Now()), ""}
		} else if layout.Cwd != "" {
			r.surroundings.environment += "\nCommands and relative paths start in " + layout.Cwd
		}
	}
	return r.surroundings
}

// request returns what the model would be sent now.
func (s *Session) request(r *rig, model string, info backend.Info) backend.Request {
	req := backend.Request{Model: model, Messages: sendable(s.ledger.History), Params: s.Meta().Params}
	tools, loadable := s.offered(r)
	if info.NoTools {
		tools = nil
	}
	var section strings.Builder
	for _, t := range tools {
		req.Tools = append(req.Tools, t.Tool)
		fmt.Fprintf(&section, "## %s\n", t.Name)
		if t.Prompt != "" {
			section.WriteString(t.Prompt + "\n")
		}
		switch t.Name {
		case "skill":
			for _, skill := range r.skills {
				fmt.Fprintf(&section, "- %s: %s\n", skill.Name, skill.Description)
			}
		case "tool_load":
			for _, name := range loadable {
				fmt.Fprintf(&section, "- %s: %s\n", name, text.Excerpt(r.tools[name].Description, 200))
			}
		case "peer_send":
			fmt.Fprintf(&section, "Your peers: %s\n", strings.Join(s.Peers(), ", "))
		}
	}
	around := s.surroundings(r)
	env := around.environment + "\nSandbox: " + s.describeSandbox(r) + s.describeMounts(r)
	req.System = r.Assemble(env, profile.Join(around.instructions, r.spawnOutput, r.preTurnOutput), section.String())
	return req
}

// model takes mu only to store the backend's choice, for a session whose model
// nobody named.
func (s *Session) model(ctx context.Context) (*backend.Client, string, error) {
	pair := s.Meta().pair()
	client, model, err := s.m.Model(ctx, pair)
	if err == nil && pair.Model == "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.Meta().pair() == pair {
			err = s.saveMeta("config", func(meta *Meta) { meta.Model = model })
		}
	}
	return client, model, err
}

func (meta *Meta) pair() config.Pair { return config.Pair{Backend: meta.Backend, Model: meta.Model} }
