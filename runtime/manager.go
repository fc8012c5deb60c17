package runtime

import (
	"cmp"
	"context"
	"errors"
	"log"
	"maps"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"ollie/runtime/backend"
	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/profile"
	"ollie/runtime/snapshot"
	"ollie/runtime/tool"
	"ollie/runtime/volume"
)

// Flags are the daemon's own settings.
type Flags struct {
	Strict bool // new sessions refuse inline code, for good
	Yolo   bool // new sessions run without the sandbox, while this flag is given
}

// A Manager owns the sessions. Its methods, and theirs, are safe for concurrent use.
type Manager struct {
	Flags    Flags
	Config   *config.Source
	Backends *backend.Pool
	Desktop  Desktop // nil for none; set it before the first turn

	store     Store
	volumes   volume.Pool
	snapshots *snapshot.Store
	builtin   func() []tool.Tool
	listeners atomic.Pointer[[]*func(Event)]
	ctx       context.Context // ends at Close
	stop      context.CancelCauseFunc
	trim      *time.Timer // returns memory to the system, once sessions have let go of it

	copilots copilots

	linking sync.Mutex // held while a link between peers changes

	// mu may be taken with a Session's lock held, and never the other way round.
	mu        sync.Mutex
	byID      map[string]*Session // nil for an id that is reserved
	byKey     map[string]*Session
	approvals []*question
	problems  []string
}

var errShutdown = errors.New("interrupted: the daemon stopped")

// NewManager restores the stored sessions.
func NewManager(source *config.Source, store Store, flags Flags) (*Manager, error) {
	stored, problems, err := store.Load()
	if err != nil {
		return nil, fault.Storage.Wrap(err)
	}
	m := &Manager{
		Flags: flags, Config: source, Backends: backend.NewPool(), store: store, builtin: sync.OnceValue(tool.Builtin),
		byID: make(map[string]*Session, len(stored)), byKey: make(map[string]*Session, len(stored)),
		trim: time.AfterFunc(time.Hour, debug.FreeOSMemory),
	}
	m.trim.Stop()
	m.snapshots = snapshot.NewStore(filepath.Join(source.Paths.Cache, "snapshots"))
	m.listeners.Store(new([]*func(Event)))
	m.ctx, m.stop = context.WithCancelCause(context.Background())
	m.report(problems...)
	var orphans []*Session
	for _, st := range stored {
		if m.byKey[st.Meta.Key] != nil { // a copy of another session's directory
			st.Meta.Key, st.Meta.Peers = newID(), nil
		}
		s := m.newSession(st)
		m.byID[st.ID], m.byKey[st.Meta.Key] = s, s
		if st.Meta.Transient {
			orphans = append(orphans, s)
		}
	}
	for _, s := range orphans {
		if err := s.Kill(); err != nil && fault.KindOf(err) != fault.NotFound {
			m.report(err.Error())
		}
	}
	return m, nil
}

// Close stops every turn and process, and leaves the sessions stored.
func (m *Manager) Close() {
	m.stop(errShutdown)
	var closing sync.WaitGroup
	for _, s := range m.Sessions() {
		closing.Go(s.close)
	}
	closing.Wait()
	m.trim.Stop()
	m.Backends.Close()
	m.volumes.Close()
	m.snapshots.Close()
}

// report keeps problems with the store for Diagnose, and logs them.
func (m *Manager) report(problems ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, problem := range problems {
		log.Print(problem)
		m.problems = append(m.problems, problem)
	}
}

// Subscribe has listen called with every event until cancel is called. One
// session's events come in order, with the session locked: listen must not
// block, and of a Session's methods may call only ID, State and Meta.
func (m *Manager) Subscribe(listen func(Event)) (cancel func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listeners.Store(new(append(slices.Clone(*m.listeners.Load()), &listen)))
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.listeners.Store(new(slices.DeleteFunc(slices.Clone(*m.listeners.Load()), func(l *func(Event)) bool { return l == &listen })))
	}
}

func (s *Session) emit(e Event) {
	e.Session, e.ID = s, s.ID()
	for _, listen := range *s.m.listeners.Load() {
		(*listen)(e)
	}
}

// Session finds a session by its id.
func (m *Manager) Session(id string) (*Session, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.byID[id]; s != nil {
		return s, nil
	}
	return nil, errNoSession(id)
}

func errNoSession(id string) error {
	return fault.NotFound.Errorf("session %.200q not found; `ollie ls` lists the sessions", id)
}

func (m *Manager) sessionByKey(key string) *Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.byKey[key]
}

// Sessions returns every session, oldest first.
func (m *Manager) Sessions() []*Session {
	m.mu.Lock()
	all := slices.Collect(maps.Values(m.byKey))
	m.mu.Unlock()
	slices.SortFunc(all, byAge)
	return all
}

func byAge(a, b *Session) int { return cmp.Compare(a.key, b.key) }

// BackendNames lists the backends.
func (m *Manager) BackendNames() ([]string, error) {
	cfg, err := m.Config.Load()
	return cfg.BackendNames(), err
}

// AgentNames lists the agents, whether or not their profiles are sound.
func (m *Manager) AgentNames() []string { return profile.Names(m.Config.Paths) }

// Models lists the models of a backend, or of the default one.
func (m *Manager) Models(ctx context.Context, name string) ([]string, error) {
	client, _, err := m.client(config.Pair{Backend: name})
	if err != nil {
		return nil, err
	}
	return client.Models(ctx)
}

// client returns the client for a pair, and the pair with its defaults.
func (m *Manager) client(pair config.Pair) (*backend.Client, config.Pair, error) {
	cfg, err := m.Config.Load()
	if err == nil {
		pair, err = cfg.Resolve(pair)
	}
	if err != nil {
		return nil, pair, err
	}
	return m.Backends.Client(cfg, pair.Backend), pair, nil
}

// Model returns the client and the model for a pair that may have empty parts.
// It asks the backend if nobody named a model.
func (m *Manager) Model(ctx context.Context, pair config.Pair) (client *backend.Client, model string, err error) {
	if client, pair, err = m.client(pair); err == nil && pair.Model == "" {
		pair.Model, err = client.DefaultModel(ctx)
	}
	return client, pair.Model, err
}
