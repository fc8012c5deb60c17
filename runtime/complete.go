package runtime

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"sync"

	"ollie/runtime/backend"
	"ollie/runtime/complete"
	"ollie/runtime/config"
	"ollie/runtime/fault"
)

// copilots is the Manager's state for Complete.
type copilots struct {
	engine complete.Engine

	mu       sync.Mutex // held while a copilot session is made, so that there is only one
	cfg      *config.Config
	models   map[string]string   // the model that a backend picked under cfg
	sessions map[string]*Session // by directory
}

// Complete returns the text to insert at a cursor. It is empty if the model has
// nothing to add, the file holds secrets, or a newer request for the file came.
func (m *Manager) Complete(ctx context.Context, req complete.Request) (string, error) {
	return m.StartComplete(ctx, req)()
}

// StartComplete is Complete for a caller that must keep requests in order. It
// does not block. The result, which must be called, does.
func (m *Manager) StartComplete(ctx context.Context, req complete.Request) func() (string, error) {
	cfg, err := m.Config.Load()
	if err != nil {
		return func() (string, error) { return "", err }
	}
	return m.copilots.engine.Start(ctx, req, cfg, func(ctx context.Context) (complete.Target, error) {
		asked := config.Pair{Backend: req.Backend, Model: req.Model}
		client, model, err := m.completer(ctx, cfg, asked)
		if err != nil {
			return complete.Target{}, err
		}
		s, err := m.copilot(req.Cwd, config.Pair{Backend: client.Name, Model: model}, asked == config.Pair{})
		if err != nil {
			return complete.Target{}, err
		}
		return complete.Target{
			Client: client, Model: model, Private: cfg.Config, Charge: s.chargeCompletion,
			Redact: func(text string) string { return m.Backends.Redact(cfg, text) },
		}, fault.Limit.Wrap(s.withinBudget())
	})
}

// completer chooses the model. Nobody pays by the keystroke, or sends each one
// to another machine, without having asked to.
func (m *Manager) completer(ctx context.Context, cfg *config.Config, asked config.Pair) (*backend.Client, string, error) {
	set := config.Pair{Backend: cfg.Env["OLLIE_COMPLETE_BACKEND"], Model: cfg.Env["OLLIE_COMPLETE_MODEL"]}
	if asked.Backend == "" || asked.Backend == cmp.Or(set.Backend, cfg.DefaultBackend()) {
		asked = config.Pair{Backend: cmp.Or(asked.Backend, set.Backend), Model: cmp.Or(asked.Model, set.Model)}
	}
	pair, err := cfg.Resolve(asked)
	if err != nil {
		return nil, "", err
	}
	client, c := m.Backends.Client(cfg, pair.Backend), &m.copilots
	c.mu.Lock()
	if c.cfg != cfg {
		c.cfg, c.models = cfg, map[string]string{}
	}
	picked := c.models
	pair.Model = cmp.Or(pair.Model, picked[pair.Backend])
	c.mu.Unlock()
	unasked := asked == config.Pair{}
	if pair.Model == "" && (client.Local() || !unasked) {
		if pair.Model, err = client.DefaultModel(ctx); err != nil {
			return nil, "", err
		}
		c.mu.Lock()
		picked[pair.Backend] = pair.Model
		c.mu.Unlock()
	}
	// A local Ollama passes its cloud models' requests on.
	if unasked && (!client.Local() || client.Protocol == config.Ollama && strings.HasSuffix(pair.Model, "cloud")) {
		return nil, "", fault.Config.Errorf("completion asks a model at each keystroke, and the default one, on %s, is not on this machine; "+
			"choose one with OLLIE_COMPLETE_BACKEND and OLLIE_COMPLETE_MODEL in ~/.config/ollie/env", pair.Backend)
	}
	return client, pair.Model, nil
}

// copilot returns the session that counts a directory's completions, and makes
// it if there is none. With follow, an old one is made to show pair.
func (m *Manager) copilot(cwd string, pair config.Pair, follow bool) (*Session, error) {
	dir, err := m.workDir(new(Meta), cwd)
	if err != nil {
		return nil, err
	}
	c := &m.copilots
	c.mu.Lock()
	defer c.mu.Unlock()
	serves := func(s *Session) bool {
		return s != nil && s.Meta().Copilot && s.Meta().Cwd == dir && m.sessionByKey(s.key) == s
	}
	if !serves(c.sessions[dir]) {
		c.sessions = map[string]*Session{}
		for _, s := range m.Sessions() {
			if s.Meta().Copilot {
				c.sessions[s.Meta().Cwd] = s
			}
		}
	}
	if s := c.sessions[dir]; s != nil {
		if follow && s.Meta().pair() != pair {
			_ = s.Set(Setting{"backend", pair.Backend}, Setting{"model", pair.Model}) // only a label, and refused during a turn
		}
		return s, nil
	}
	o := Options{Name: "copilot-" + filepath.Base(dir), Cwd: dir, Backend: pair.Backend, Model: pair.Model, Agent: "copilot", Quiet: true, copilot: true}
	s, err := m.Create(o)
	if kind := fault.KindOf(err); kind == fault.Exists || kind == fault.Invalid {
		o.Name = ""
		return m.Create(o)
	}
	return s, err
}

// checkpoint is the most completions whose records a session replays as it wakes.
const checkpoint = 1000

func (s *Session) chargeCompletion(usage backend.Usage) error {
	if err := s.Charge(usage); err != nil || usage.Requests == 0 {
		return err
	}
	return s.use(func() error {
		if s.turn != nil || s.ledger.Total.Requests%checkpoint != 0 {
			return nil
		}
		return s.record(Record{Op: OpReset, Ledger: new(*s.ledger)})
	})
}
