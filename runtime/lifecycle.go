package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/sandbox"
	"ollie/runtime/text"
)

// Options describe a new session. Only Cwd is required.
type Options struct {
	Name, Cwd, Backend, Model, Agent, Workflow string

	Parent    string            // a session that bounds its access, pays its cost and stops it
	Quiet     bool              // its turns raise no notification
	Transient bool              // it does not come back after a restart
	MaxCost   float64           // dollars; 0 leaves it to the profile
	Vars      map[string]string // bound for its whole life
	Env       map[string]string // the caller's; the allow-listed part reaches its commands

	copilot bool
}

func newID() string { return fmt.Sprintf("%d-%06x", time.Now().UnixNano(), rand.N(1<<24)) }

// Create makes a session.
func (m *Manager) Create(o Options) (*Session, error) { return m.create(o, true) }

// CheckCreate returns the error that Create would, and makes nothing.
func (m *Manager) CheckCreate(o Options) error {
	_, err := m.create(o, false)
	return err
}

func (m *Manager) create(o Options, commit bool) (*Session, error) {
	cfg, err := m.Config.Load()
	w, unusable := m.workflow(o.Workflow)
	if err := cmp.Or(err, unusable); err != nil {
		return nil, err
	}
	meta := Meta{
		Key: newID(), Created: time.Now(), Agent: cmp.Or(o.Agent, w.agent, "default"), Workflow: o.Workflow, Quiet: o.Quiet, Transient: o.Transient, Copilot: o.copilot,
		Strict: m.Flags.Strict || cfg.Strict, Yolo: m.Flags.Yolo, Vars: maps.Clone(o.Vars), Env: config.ToolEnv(o.Env),
	}
	a, err := m.loadAgent(cfg, meta.Agent)
	if err != nil {
		return nil, err
	}
	pair, fallback := config.Pair{Backend: o.Backend, Model: o.Model}, []config.Pair{a.Pair}
	if o.Parent != "" {
		parent, err := m.Session(o.Parent)
		if err == nil {
			err = meta.inherit(parent)
		}
		if err != nil {
			return nil, err
		}
		o.Cwd, fallback = cmp.Or(o.Cwd, parent.Meta().Cwd), append(fallback, parent.Meta().pair())
	}
	for _, p := range fallback {
		if pair.Backend = cmp.Or(pair.Backend, p.Backend); p.Backend == "" || p.Backend == pair.Backend {
			pair.Model = cmp.Or(pair.Model, p.Model)
		}
	}
	if pair, err = cfg.Resolve(pair); err != nil {
		return nil, err
	}
	meta.Backend, meta.Model, meta.Params, meta.MaxCost = pair.Backend, pair.Model, a.Params, cmp.Or(o.MaxCost, a.MaxCost)
	if meta.Cwd, err = m.workDir(&meta, o.Cwd); err != nil {
		return nil, err
	}
	if err := cmp.Or(m.admit(cfg, a, &meta), meta.check(), checkVars(meta.Vars)); err != nil {
		return nil, err
	}
	id := cmp.Or(o.Name, meta.Key)
	if err := m.reserve(id, 1); err != nil {
		return nil, err
	}
	if !commit {
		m.assign(id, nil)
		return nil, nil
	}
	return m.add(id, meta, cfg, a, nil)
}

// add stores a session under a reserved id. fill, if not nil, gives it a past.
func (m *Manager) add(id string, meta Meta, cfg *config.Config, a *agent, fill func(Journal) error) (*Session, error) {
	journal, err := m.store.Create(id, meta)
	if err == nil && fill != nil {
		if err = fill(journal); err != nil {
			_ = journal.Remove("") // what is left is a shorter fork
		}
		journal.Close()
	}
	if err != nil {
		m.assign(id, nil)
		return nil, errStoring(err)
	}
	s := m.newSession(Stored{id, meta, journal})
	s.mu.Lock()
	defer s.mu.Unlock()
	m.assign(id, s)
	s.emit(Event{Kind: Created})
	s.adopt(cfg, a)
	return s, nil
}

var varName = regexp.MustCompile(`^[A-Za-z_]\w{0,63}$`)

func checkVars(vars map[string]string) error {
	for name, value := range vars {
		if !varName.MatchString(name) {
			return fault.Invalid.Errorf("invalid variable name %.100q: use letters, digits and _", name)
		}
		if !isPlain(value) || len(value) > limit.Note {
			return fault.Invalid.Errorf("invalid value for variable %s: it must be one line of at most %d bytes", name, limit.Note)
		}
	}
	return nil
}

// isPlain reports whether s can be a field in a list or a line in a file.
func isPlain(s string) bool {
	return text.Printable(text.Clean(s)) == s && !strings.ContainsAny(s, "\t\n")
}

// reservedNames are the files that stand beside the sessions in the file tree.
var reservedNames = [...]string{"new", "idx", "sh", "ls", "kill", "b", "bfg", "bbg", "cleanup"}

// reserve claims an id, for as many more sessions as adding says.
func (m *Manager) reserve(id string, adding int) error {
	switch {
	case id == "" || len(id) > limit.Name:
		return fault.Invalid.Errorf("invalid name: it must have from 1 to %d bytes", limit.Name)
	case strings.Contains(id, "/") || !isPlain(id):
		return fault.Invalid.Errorf("invalid name %q: it cannot hold a slash or a control character", id)
	case strings.TrimSpace(id) != id || id[0] == '.' || id[0] == '-':
		return fault.Invalid.Errorf("invalid name %q: it cannot start with a dot, a dash or a space, or end with a space", id)
	case slices.Contains(reservedNames[:], id):
		return fault.Invalid.Errorf("invalid name %q: the file tree uses it", id)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, taken := m.byID[id]; taken {
		return fault.Exists.Errorf("a session named %q already exists", id)
	}
	if len(m.byID)+adding > limit.Sessions {
		return fault.Limit.Errorf("there are %d sessions, which is the limit; kill some", limit.Sessions)
	}
	m.byID[id] = nil
	return nil
}

// assign gives a reserved id to s, or with nil frees an id.
func (m *Manager) assign(id string, s *Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s == nil {
		delete(m.byID, id)
	} else {
		m.byID[id], m.byKey[s.key] = s, s
	}
}

// Rename gives an idle session a new id.
func (s *Session) Rename(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.ID()
	if id == old {
		return s.alive()
	}
	if err := cmp.Or(s.alive(), s.idle("rename it")); err != nil {
		return err
	}
	if err := s.m.reserve(id, 0); err != nil {
		return err
	}
	if err := s.journal.Rename(id); err != nil {
		s.m.assign(id, nil)
		return fault.Storage.Errorf("cannot rename the session: %w", err)
	}
	s.id.Store(&id)
	s.m.assign(id, s)
	s.m.assign(old, nil)
	s.emit(Event{Kind: Renamed, Text: old})
	return nil
}

var errKilled = errors.New("interrupted: the session was killed")

// Kill stops the session, its processes and its children, saves its
// transcript and removes it. If the transcript cannot be saved, the session stays.
func (s *Session) Kill() error {
	s.mu.Lock()
	s.halt(errKilled)
	cfg, _ := s.m.Config.Load() // a broken config must not keep a session alive
	err := s.load()
	if err == nil {
		if err = s.journal.Remove(cfg.Transcripts()); err != nil {
			err = fault.Storage.Errorf("the session was kept, since its transcript cannot be saved: %w", err)
		}
	}
	if err == nil {
		s.forget()
	}
	s.mu.Unlock()
	if err != nil {
		return err
	}
	for _, child := range s.Children() {
		child.discard()
	}
	s.mcp.stop()
	s.boxes.Close()
	s.chores.Wait()
	if err := sandbox.RemoveFiles(cfg.Paths, s.key); err != nil {
		log.Print(err)
	}
	return nil
}

// discard is Kill for a session that may have gone already, with nobody to hear of a failure.
func (s *Session) discard() {
	if err := s.Kill(); err != nil && fault.KindOf(err) != fault.NotFound {
		log.Print(err)
	}
}

// forget takes a session that the store no longer has out of the Manager.
func (s *Session) forget() {
	s.m.mu.Lock()
	delete(s.m.byID, s.ID())
	delete(s.m.byKey, s.key)
	s.m.mu.Unlock()
	s.end(errNoSession(s.ID()))
	s.emit(Event{Kind: Killed})
	for _, peer := range s.peers() {
		peer.emit(Event{Kind: Changed, Text: "peers"})
	}
}

// close is the session's part of Manager.Close.
func (s *Session) close() {
	s.mu.Lock()
	s.halt(errShutdown)
	s.end(fault.Failed.Errorf("the daemon is stopping"))
	s.mu.Unlock()
	s.mcp.stop()
	s.boxes.Close()
	s.chores.Wait()
}

// end makes every later call fail with why.
func (s *Session) end(why error) {
	s.gone = why
	s.dropWaiters(why)
	s.release()
	if s.agent != nil {
		s.agent.dismiss()
	}
}
