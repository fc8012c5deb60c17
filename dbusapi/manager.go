package dbusapi

import (
	"fmt"
	"strings"
	"time"

	"ollie/runtime"
	"ollie/runtime/config"
	"ollie/runtime/text"
)

// manager is org.ollie.SessionManager, the fixed interface.
type manager struct{ server *Server }

// ok is the reply of a method that has done its work unless it failed.
func ok(err error) (bool, error) { return err == nil, err }

// Session lifecycle.

func (m manager) CreateSession(cwd, backend, model, agent string) (string, error) {
	s, err := m.server.m.Create(runtime.Options{Cwd: cwd, Backend: backend, Model: model, Agent: agent})
	if err != nil {
		return "", err
	}
	return s.ID(), nil
}

func (m manager) ListSessions() (rows []string, _ error) {
	for _, s := range m.server.m.Sessions() {
		rows = append(rows, strings.Join([]string{s.ID(), string(s.State()), s.Meta().Model, s.Meta().Agent}, "\t"))
	}
	return rows, nil
}

func (manager) KillSession(s *runtime.Session) (bool, error) { return ok(s.Kill()) }
func (manager) RenameSession(s *runtime.Session, name string) (bool, error) {
	return ok(s.Rename(name))
}

// Interaction.

func (manager) Submit(c *call, s *runtime.Session, prompt string) (bool, error) {
	return ok(s.Submit(c.lasting(), prompt))
}

func (manager) Interrupt(s *runtime.Session) (bool, error)    { return s.Interrupt() }
func (manager) Compact(s *runtime.Session) (bool, error)      { return s.Compact() }
func (manager) ClearContext(s *runtime.Session) (bool, error) { return ok(s.Clear()) }

// State queries.

func (manager) GetChat(s *runtime.Session, offset int64) (string, int64, error) {
	chat, err := s.Chat(offset)
	return chat, offset + int64(len(chat)), err
}

func (manager) GetState(s *runtime.Session) (string, error)          { return string(s.State()), nil }
func (manager) GetUsage(s *runtime.Session) (string, error)          { return s.UsageText() }
func (manager) GetCost(s *runtime.Session) (string, error)           { return s.CostText() }
func (manager) GetEnv(s *runtime.Session) (string, error)            { return s.EnvText(), nil }
func (manager) GetPlan(s *runtime.Session) (string, error)           { return s.Plan() }
func (manager) GetPreviousPrompt(s *runtime.Session) (string, error) { return s.PreviousPrompt() }

func (manager) GetConfig(s *runtime.Session) (string, error) {
	return runtime.FormatSettings(s.Settings()), nil
}

func (manager) SetConfig(s *runtime.Session, key, value string) (bool, error) {
	return ok(s.Set(runtime.Setting{Key: key, Value: value}))
}

func (manager) SetPlan(s *runtime.Session, plan string) (bool, error) { return ok(s.SetPlan(plan)) }

func (manager) GetContext(c *call, s *runtime.Session) (string, error) {
	return s.ContextText(c.slow())
}

func (manager) GetSystemPrompt(c *call, s *runtime.Session) (string, error) {
	return s.SystemPrompt(c.slow())
}

func (manager) GetContextSize(c *call, s *runtime.Session) (string, error) {
	return s.ContextSizeText(c.slow())
}

// Enumeration.

func (m manager) ListBackends() ([]string, error) { return m.server.m.BackendNames() }
func (m manager) ListAgents() ([]string, error)   { return m.server.m.AgentNames(), nil }

func (m manager) ListModels(c *call, s *runtime.Session) ([]string, error) {
	backend := s.Meta().Backend
	return m.server.m.Models(c.slow(), backend)
}

// Peers.

func (manager) PeerAdd(s *runtime.Session, peer string) (bool, error)    { return s.Link(peer, true) }
func (manager) PeerRemove(s *runtime.Session, peer string) (bool, error) { return s.Link(peer, false) }
func (manager) PeerList(s *runtime.Session) ([]string, error)            { return s.Peers(), nil }

func (manager) PeerSubmit(s *runtime.Session, peer, prompt string) (bool, error) {
	return ok(s.PeerSubmit(peer, prompt))
}

// Detached processes.

func (manager) DetachProcess(s *runtime.Session) (bool, error) { return s.Detach() }

func (manager) ListDetached(s *runtime.Session) (rows []string, _ error) {
	for _, p := range s.Processes() {
		rows = append(rows, fmt.Sprintf("%d\t%s\t%s\t%s", p.PID, text.Excerpt(p.Command, 4<<10), p.Started.Format(time.RFC3339), p.Status()))
	}
	return rows, nil
}

func (manager) SignalDetached(s *runtime.Session, pid int32, signal string) (bool, error) {
	return s.Signal(int(pid), signal)
}

func (manager) GetDetachedOutput(s *runtime.Session, pid int32) (string, error) {
	return s.ProcessOutput(int(pid))
}

func (manager) DismissDetached(s *runtime.Session, pid int32) (bool, error) {
	return ok(s.Dismiss(int(pid)))
}

// Stateless operations.

func (m manager) Generate(c *call, prompt, system, backend, model string) (string, error) {
	return m.server.m.Generate(c.slow(), prompt, system, config.Pair{Backend: backend, Model: model})
}

func (m manager) Route(c *call, task, backend string) (string, error) {
	pair, err := m.server.m.Route(c.slow(), task, backend)
	return fmt.Sprintf("backend=%s model=%s", pair.Backend, pair.Model), err
}
