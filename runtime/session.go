package runtime

import (
	"cmp"
	"errors"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"ollie/runtime/backend"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/lsp"
	"ollie/runtime/sandbox"
)

// A Session is one conversation with an agent.
type Session struct {
	m       *Manager
	key     string
	id      atomic.Pointer[string]
	meta    atomic.Pointer[Meta] // replaced whole, under mu
	state   atomic.Value         // a State; set under mu
	watched atomic.Int32         // terminals that show it
	boxes   sandbox.Set
	mcp     mcpServers
	lsp     lsp.Set
	chores  sync.WaitGroup // goroutines that end once the session and its sandboxes have

	// Unexported methods expect mu to be held, unless they say otherwise.
	mu        sync.Mutex
	gone      error // why no call works any more
	journal   Journal
	opened    bool    // the journal is open
	settled   bool    // and had no unfinished turn then
	ledger    *Ledger // nil until the session is used, and again once it has rested
	stream    stream
	agent     *agent
	turn      *turn
	pending   map[int64]pending // by a prompt's Seq
	processes []*process
	resting   *time.Timer
	syncing   *time.Timer
}

func (m *Manager) newSession(st Stored) *Session {
	s := &Session{m: m, key: st.Meta.Key, journal: st.Journal}
	s.id.Store(&st.ID)
	s.meta.Store(&st.Meta)
	s.state.Store(Idle)
	s.boxes.Quiet = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.restLater()
	}
	s.lsp.Quiet = s.boxes.Quiet
	return s
}

// ID returns the session's current id.
func (s *Session) ID() string { return *s.id.Load() }

// State returns what the session is doing.
func (s *Session) State() State { return s.state.Load().(State) }

// Meta returns the session's settings, which the caller must not change.
func (s *Session) Meta() *Meta { return s.meta.Load() }

// Watch says that a person has the session in front of them, so that it raises
// no notification, until stop is called.
func (s *Session) Watch() (stop func()) {
	s.watched.Add(1)
	return sync.OnceFunc(func() { s.watched.Add(-1) })
}

func (s *Session) setState(state State) {
	if s.state.Swap(state) != state {
		s.emit(Event{Kind: StateChanged, Text: string(state)})
	}
}

func (s *Session) alive() error { return s.gone }

func (s *Session) idle(wish string) error {
	if s.turn != nil {
		return fault.Busy.Errorf("the session is busy; wait for the turn to end, or interrupt it, and then %s", wish)
	}
	return nil
}

// use takes mu, and calls f with the ledger loaded.
func (s *Session) use(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.load(); err != nil {
		return err
	}
	return f()
}

// read is use for a value.
func read[T any](s *Session, f func() T) (v T, err error) {
	err = s.use(func() error {
		v = f()
		return nil
	})
	return v, err
}

// view is use for reading the chat alone, which spares a resting session the
// reading of its history.
func (s *Session) view(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.open()
	if err == nil && (!s.settled || s.ledger != nil) {
		err = s.load()
	}
	if err != nil {
		return err
	}
	return f()
}

func (s *Session) open() (err error) {
	if s.gone != nil {
		return s.gone
	}
	if s.turn == nil {
		s.restLater()
	}
	if !s.opened {
		s.settled, err = s.journal.Open()
		s.opened = err == nil
	}
	return s.unreadable(err)
}

func (s *Session) unreadable(err error) error {
	if errors.Is(err, ErrSetAside) {
		s.m.report(err.Error())
		s.forget()
	}
	return fault.Storage.Wrap(err)
}

// load makes sure that the ledger is in memory. A turn that it finds unfinished
// was cut by a crash, and is closed now.
func (s *Session) load() error {
	if err := s.open(); err != nil {
		return err
	}
	if s.ledger == nil {
		ledger := new(Ledger)
		if err := s.journal.Replay(false, ledger.apply); err != nil {
			return s.unreadable(err)
		}
		s.ledger = ledger
	}
	if s.ledger.Active && s.turn == nil {
		// With a full disk this fails, and is tried again: reading still works.
		if err := s.closeTurn(Notice, "interrupted: the turn was cut short by a restart or a storage fault"); err != nil {
			log.Printf("session %s: %v", s.ID(), err)
		}
	}
	if s.ledger.Holding > 0 && s.turn == nil {
		if err := s.closeWorkflow(); err != nil {
			log.Printf("session %s: %v", s.ID(), err)
		}
	}
	return nil
}

// record stores a change to the ledger, and then makes it.
func (s *Session) record(r Record) error {
	r.Entries = s.journal.End().Index
	r.Settled = (r.Op == OpEnd || !s.ledger.Active) && s.ledger.Holding == 0 && r.Op != OpTurn && r.Op != OpGoal
	if err := s.journal.Append(r); err != nil {
		return errStoring(err)
	}
	s.ledger.apply(r)
	if s.turn == nil {
		s.syncSoon()
	}
	return nil
}

func errStoring(err error) error {
	if err == nil {
		return nil
	}
	return fault.Storage.Errorf("cannot store the session: %w", err)
}

// saveMeta stores a change to the settings, and then makes it.
func (s *Session) saveMeta(what string, change func(*Meta)) error {
	meta := *s.Meta()
	change(&meta)
	if s.gone != nil {
		return s.gone
	}
	if err := s.journal.SaveMeta(meta); err != nil {
		return errStoring(err)
	}
	s.meta.Store(&meta)
	s.emit(Event{Kind: Changed, Text: what})
	return nil
}

// closeTurn leaves the history and the chat whole, however the turn was cut,
// and adds a last line to the chat if there is one.
func (s *Session) closeTurn(kind EntryKind, line string) error {
	l := s.ledger
	if s.journal.End().Index <= l.Started && len(l.History) > 0 { // the crash came between the record and the chat
		if err := s.say(User, l.History[len(l.History)-1].Content); err != nil {
			return err
		}
	}
	partial, calls, err := s.unrecorded()
	if partial != "" && err == nil && len(l.unanswered()) == 0 {
		err = s.record(Record{Op: OpMessage, Message: &backend.Message{Role: backend.RoleAssistant, Content: partial}})
	}
	for _, call := range l.unanswered() {
		const unknown = "error: interrupted before this call gave a result; it may have run in part, in full or not at all"
		if err == nil && calls > 0 {
			calls, err = 0, s.say(Failure, unknown)
		}
		if err == nil {
			err = s.record(Record{Op: OpMessage, Message: &backend.Message{Role: backend.RoleTool, ToolCallID: call.ID, Content: unknown, Failed: true}})
		}
	}
	if len(l.Steering) > 0 && err == nil {
		err = s.record(Record{Op: OpSteered})
	}
	if line != "" && err == nil {
		err = cmp.Or(s.say(kind, line), s.sayPaused())
	}
	if err != nil {
		return err
	}
	return s.record(Record{Op: OpEnd})
}

// syncDelay lets one fsync cover a burst of turns, and keeps it out of their way.
const syncDelay = 100 * time.Millisecond

func (s *Session) syncSoon() {
	if s.syncing != nil {
		return
	}
	s.syncing = time.AfterFunc(syncDelay, func() {
		s.mu.Lock()
		s.syncing = nil
		s.mu.Unlock()
		s.sync()
	})
}

func (s *Session) sync() {
	if err := s.journal.Sync(); err != nil {
		log.Printf("session %s: %v", s.ID(), err)
	}
}

func (s *Session) restLater() {
	if s.gone != nil {
		return
	} else if s.resting != nil {
		s.resting.Reset(limit.Idle)
		return
	}
	s.resting = time.AfterFunc(limit.Idle, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.turn == nil && s.gone == nil && (s.agent == nil || s.agent.ready()) {
			s.release()
			s.boxes.Rest()
			s.m.trim.Reset(time.Second)
		}
	})
}

// release gives back the memory, files and timers of a session.
func (s *Session) release() {
	if s.syncing != nil {
		s.syncing.Stop()
		s.sync()
	}
	if s.resting != nil {
		s.resting.Stop()
	}
	s.journal.Close()
	s.opened, s.ledger, s.syncing, s.stream = false, nil, nil, stream{}
	if s.agent != nil {
		s.agent.surroundings = nil
	}
}
