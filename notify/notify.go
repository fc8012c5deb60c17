// Package notify shows the ends of turns, and approvals, as desktop notifications.
package notify

import (
	"context"
	"log"
	"sync"
	"time"

	"github.com/esiqveland/notify"
	"github.com/godbus/dbus/v5"

	"ollie/runtime"
)

const (
	service = "org.freedesktop.Notifications"
	object  = "/org/freedesktop/Notifications"
)

// A topic is what one notification is about. A newer one replaces it.
type topic struct {
	session  *runtime.Session // nil for a warning
	approval string           // empty for the session's turns
}

// A news is an event to tell of.
type news struct {
	runtime.Event
	awaited bool // the user looks for the answer in the notification itself
}

// A shown is a notification that the server has.
type shown struct {
	id     uint32
	server string    // the unique name of the one that showed it
	since  time.Time // zero once the user has acted on it
}

// A Notifier talks to the notification server on a goroutine of its own, so
// that a missing or hung server delays nothing.
type Notifier struct {
	conn *dbus.Conn
	m    *runtime.Manager
	open func(*runtime.Session)
	wake chan struct{}

	mu      sync.Mutex
	order   []topic
	due     map[topic]news // the latest of each topic
	shown   map[topic]shown
	awaited map[*runtime.Session]bool
}

// Start notifies of m's events until conn closes. open shows a session to the user.
func Start(conn *dbus.Conn, m *runtime.Manager, open func(*runtime.Session)) *Notifier {
	n := &Notifier{
		conn: conn, m: m, open: open, wake: make(chan struct{}, 1),
		due: map[topic]news{}, shown: map[topic]shown{}, awaited: map[*runtime.Session]bool{},
	}
	context.AfterFunc(conn.Context(), m.Subscribe(n.take))
	go n.run()
	return n
}

// Await says that the user has no chat open to read s's next answer in, so its
// notification is to hold that answer and stay.
func (n *Notifier) Await(s *runtime.Session) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.awaited[s] = true
}

func (n *Notifier) take(e runtime.Event) {
	about := topic{e.Session, e.Approval.ID}
	n.mu.Lock()
	defer n.mu.Unlock()
	awaited := n.awaited[e.Session]
	if e.Kind == runtime.TurnFinished || e.Kind == runtime.Killed {
		delete(n.awaited, e.Session)
	}
	if !e.Notify && e.Kind != runtime.ApprovalResolved {
		return
	}
	if _, queued := n.due[about]; !queued {
		n.order = append(n.order, about)
	}
	n.due[about] = news{e, awaited}
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

func (n *Notifier) next() (about topic, e news, old shown, ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.order) == 0 {
		return about, e, old, false
	}
	about, n.order = n.order[0], n.order[1:]
	e, old = n.due[about], n.shown[about]
	delete(n.due, about)
	delete(n.shown, about)
	return about, e, old, true
}

func (n *Notifier) run() {
	// An action waits here while its notification's id is still on the way.
	actions := make(chan *dbus.Signal, 16)
	listen := sync.OnceFunc(func() {
		n.conn.Signal(actions)
		if err := n.conn.AddMatchSignal(dbus.WithMatchSender(service), dbus.WithMatchInterface(service)); err != nil {
			log.Printf("notifications will have no working buttons: %v", err)
		}
	})
	for {
		select {
		case <-n.conn.Context().Done():
			return
		case signal := <-actions:
			n.act(signal)
		case <-n.wake:
			listen()
			for about, e, old, ok := n.next(); ok; about, e, old, ok = n.next() {
				n.show(about, e, old)
			}
		}
	}
}

// patience is how long a call to the server may hold up the ones behind it.
const patience = 5 * time.Second

// onScreen is how long a notification is taken to be visible. Plasma changes
// one that has left the screen in its history alone, where nobody sees the news.
const onScreen = 5 * time.Second

func (n *Notifier) show(about topic, e news, old shown) {
	ctx, cancel := context.WithTimeout(n.conn.Context(), patience)
	defer cancel()
	replaces := e.Kind != runtime.ApprovalResolved && time.Since(old.since) < onScreen
	if old.id != 0 && !replaces {
		n.conn.Object(old.server, object).CallWithContext(ctx, service+".CloseNotification", dbus.FlagNoReplyExpected, old.id)
	}
	if e.Kind == runtime.ApprovalResolved {
		return
	}
	// This call, which can time out, also finds a hung server before
	// SendNotification, which cannot, waits on it.
	var capabilities []string
	var server string
	if n.conn.Object(service, object).CallWithContext(ctx, service+".GetCapabilities", 0).Store(&capabilities) != nil ||
		n.conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.GetNameOwner", 0, service).Store(&server) != nil {
		return
	}
	note := compose(e, capabilities)
	if replaces && old.server == server {
		note.ReplacesID = old.id
	}
	sent := make(chan uint32, 1)
	go func() {
		id, _ := notify.SendNotification(n.conn, note) // the chat has it all in any case
		sent <- id
	}()
	select {
	case id := <-sent:
		n.mu.Lock()
		defer n.mu.Unlock()
		n.shown[about] = shown{id, server, time.Now()}
	case <-ctx.Done():
	}
}
