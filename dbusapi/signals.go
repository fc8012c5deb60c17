package dbusapi

import (
	"log"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"ollie/dbusapi/client"
	"ollie/runtime"
	"ollie/runtime/text"
)

// chatInterval is the least time between two ChatUpdated signals of a session.
const chatInterval = 150 * time.Millisecond

// An emitter turns events into signals, on a goroutine of its own so that a
// slow bus slows no session.
type emitter struct {
	conn        *dbus.Conn
	unsubscribe func()
	chats       map[*runtime.Session]*chatFeed // the goroutine's own
	done        chan struct{}

	mu      sync.Mutex
	work    []func() // nil ends the goroutine
	waiting chan struct{}
}

// A chatFeed is a session whose chat has changed in the last chatInterval.
type chatFeed struct {
	id     string       // as the signals so far have named it
	sent   int64        // where the next ChatUpdated starts
	cursor int64        // of the last EntriesChanged
	end    runtime.Mark // of the chat
}

func newEmitter(conn *dbus.Conn, m *runtime.Manager) *emitter {
	e := &emitter{conn: conn, chats: map[*runtime.Session]*chatFeed{}, done: make(chan struct{}), waiting: make(chan struct{}, 1)}
	e.unsubscribe = m.Subscribe(func(event runtime.Event) { e.later(func() { e.translate(event) }) })
	go e.run()
	return e
}

func (e *emitter) later(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.work = append(e.work, f)
	select {
	case e.waiting <- struct{}{}:
	default:
	}
}

func (e *emitter) run() {
	defer close(e.done)
	for range e.waiting {
		e.mu.Lock()
		work := e.work
		e.work = nil
		e.mu.Unlock()
		for _, f := range work {
			if f == nil {
				return
			}
			f()
		}
	}
}

func (e *emitter) close() {
	e.unsubscribe()
	e.later(nil)
	select {
	case <-e.done:
	case <-time.After(time.Second): // the bus has stopped reading
	}
}

func (e *emitter) emit(iface, name string, values ...any) {
	for i, v := range values {
		values[i], _ = sendable(v) // each is far below the limit
	}
	if err := e.conn.Emit(client.Path, iface+"."+name, values...); err != nil && e.conn.Connected() {
		log.Printf("cannot send %s: %v", name, err)
	}
}

func (e *emitter) translate(event runtime.Event) {
	switch id := event.ID; event.Kind {
	case runtime.Created:
		e.emit(client.Manager, "SessionCreated", id)
	case runtime.Killed:
		delete(e.chats, event.Session)
		e.emit(client.Manager, "SessionKilled", id)
	case runtime.Renamed:
		if feed := e.chats[event.Session]; feed != nil {
			feed.id = id
		}
		e.emit(client.Manager, "SessionRenamed", event.Text, id)
	case runtime.StateChanged:
		e.emit(client.Manager, "StateChanged", id, event.Text)
	case runtime.ChatGrew:
		if feed := e.chats[event.Session]; feed != nil {
			feed.end = event.End
		} else {
			e.chats[event.Session] = &chatFeed{id: id, sent: event.From, end: event.End}
			e.tick(event.Session)
		}
	case runtime.ProcessDetached:
		e.emit(client.Manager, "ProcessDetached", id)
	case runtime.ProcessExited:
		e.emit(client.Manager, "ProcessExited", id, int32(event.Process.PID), int32(event.Process.Exit))
	case runtime.TurnFinished:
		o := outcomeOf(event.Outcome)
		e.emit(client.Sessions, "TurnFinished", id, o.Status, text.Clip(o.Answer, 64<<10), o.Error)
	case runtime.Changed:
		e.emit(client.Sessions, "SessionChanged", id, event.Text)
	case runtime.ApprovalAsked:
		e.emit(client.Sessions, "ApprovalRequested", id, approvalOf(event.Approval))
	case runtime.ApprovalResolved:
		e.emit(client.Sessions, "ApprovalResolved", id, event.Approval.ID, event.Text)
	}
}

// tick sends what a chat has gained and comes back after chatInterval. If it
// has gained nothing, the ticking stops, and the next text goes out at once.
func (e *emitter) tick(s *runtime.Session) {
	feed := e.chats[s]
	if feed == nil {
		return
	}
	if feed.cursor >= feed.end.Cursor() && feed.sent >= feed.end.Chat {
		delete(e.chats, s)
		return
	}
	if feed.sent < feed.end.Chat {
		gained, err := s.Chat(feed.sent)
		if err != nil { // it was killed, and that signal follows
			delete(e.chats, s)
			return
		}
		// Text past feed.end has an event on its way, which must find it unsent.
		gained = gained[:min(int64(len(gained)), feed.end.Chat-feed.sent)]
		e.emit(client.Manager, "ChatUpdated", feed.id, feed.sent, gained)
		feed.sent += int64(len(gained))
	}
	feed.cursor = feed.end.Cursor()
	e.emit(client.Sessions, "EntriesChanged", feed.id, feed.cursor)
	time.AfterFunc(chatInterval, func() { e.later(func() { e.tick(s) }) })
}
