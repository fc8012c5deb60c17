package notify

import (
	"fmt"

	"github.com/godbus/dbus/v5"

	"ollie/runtime"
	"ollie/runtime/text"
)

// The keys of the actions that answer no approval.
const (
	clickAction = "default" // a click on the notification itself
	openAction  = "open"
	replyAction = "inline-reply" // also the name of the capability
)

// act handles a click or a reply. Anyone on the bus can send such a signal, so
// only the server that showed the notification is believed.
func (n *Notifier) act(signal *dbus.Signal) {
	if signal == nil || len(signal.Body) != 2 {
		return
	}
	id, _ := signal.Body[0].(uint32)
	value, _ := signal.Body[1].(string)
	about, ok := n.find(shown{id: id, server: signal.Sender}, signal.Name == service+".NotificationClosed")
	invoked := signal.Name == service+".ActionInvoked"
	switch {
	case !ok:
	case invoked && (value == clickAction || value == openAction):
		if _, err := n.m.Session(about.session.ID()); err != nil {
			n.Warn(err)
		} else {
			n.open(about.session)
		}
	case invoked && about.approval != "":
		_ = n.m.Answer(about.approval, value) // another answer may have come first
	case signal.Name == service+".NotificationReplied" && about.approval == "":
		go n.reply(about.session, value) // a /command may take a while
	}
}

// find returns what a notification is about. It notes that it has left the
// screen, and forgets one that has closed.
func (n *Notifier) find(note shown, closed bool) (topic, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for about, candidate := range n.shown {
		if candidate.id == note.id && candidate.server == note.server && about.session != nil {
			if n.shown[about] = note; closed {
				delete(n.shown, about)
			}
			return about, true
		}
	}
	return topic{}, false
}

func (n *Notifier) reply(s *runtime.Session, prompt string) {
	n.Await(s)
	if err := s.Submit(n.conn.Context(), prompt); err != nil {
		n.Warn(fmt.Errorf("your reply was not sent: %w\nYou wrote: %s", err, text.Clip(prompt, 2000)))
	}
}

// Warn tells the user of a failure that has no chat to appear in.
func (n *Notifier) Warn(err error) {
	n.take(runtime.Event{Kind: runtime.TurnFinished, Outcome: runtime.Outcome{Status: runtime.Failed, Err: err}, Notify: true})
}
