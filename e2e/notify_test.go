package e2e

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	. "ollie/e2e/rig"
)

const (
	notifications     = "org.freedesktop.Notifications"
	notificationsPath = "/org/freedesktop/Notifications"
)

// A desktop is a notification server that lets a test see what it is sent.
type desktop struct {
	r            *Rig
	conn         *dbus.Conn
	capabilities []string
	count        atomic.Uint32
	shown        chan note
	closed       chan uint32
}

type note struct {
	id, replaces  uint32
	summary, body string
	actions       []string
}

func newDesktop(r *Rig, capabilities ...string) *desktop {
	d := &desktop{r: r, conn: r.Dial().Conn, capabilities: capabilities, shown: make(chan note), closed: make(chan uint32, 16)}
	Must(r.TB, d.conn.Export(d, notificationsPath, notifications))
	_, err := d.conn.RequestName(notifications, dbus.NameFlagDoNotQueue)
	Must(r.TB, err)
	return d
}

func (d *desktop) GetCapabilities() ([]string, *dbus.Error) { return d.capabilities, nil }

// Notify hangs until the test takes the notification.
func (d *desktop) Notify(_ string, replaces uint32, _, summary, body string, actions []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
	n := note{d.count.Add(1), replaces, summary, body, actions}
	select {
	case d.shown <- n:
	case <-d.conn.Context().Done():
	}
	return n.id, nil
}

func (d *desktop) CloseNotification(id uint32) *dbus.Error {
	d.closed <- id
	return nil
}

func (d *desktop) next() note {
	d.r.TB.Helper()
	select {
	case n := <-d.shown:
		return n
	case <-time.After(Patience):
		d.r.TB.Fatal("no notification came")
		return note{}
	}
}

func TestATurnsEndIsNotified(t *testing.T) {
	t.Parallel()
	r := New(t)
	d, s := newDesktop(r, "body-markup"), r.Session("name", "job")
	s.Ask("go", Say("<img src=\"x\"> &\n\x1b[31m ", strings.Repeat("é", 5000)))
	first := d.next()
	Has(t, first.summary, "job")
	Has(t, first.body, "&lt;img src=\"x\"&gt; &amp; \uFFFD[31m éé", "…")
	Equal(t, len(first.body) < 400, true)

	s.Ask("go", Respond(400, "bad request"))
	second := d.next()
	Has(t, second.body, "error: ", "bad request")
	if second.replaces != first.id { // which on a slow machine has left the screen
		Equal(t, <-d.closed, first.id)
	}
	r.Session().Ask("another session")
	Equal(t, d.next().replaces, 0)
}

func TestNotificationsCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	r := New(t)
	d, s := newDesktop(r), r.Session()
	s.Do("SetConfig", "notify", "off")
	s.Ask("one session is quiet")
	r.Sh("ollie ask a one-shot")
	watched, terminal := r.Session(), r.Dial()
	Must(t, terminal.Sessions(t.Context(), "Watch", watched.ID, true).Err)
	watched.Ask("watched")
	Must(t, terminal.Sessions(t.Context(), "Watch", watched.ID, false).Err)
	r.Config("config.yaml", "notify: false")
	r.Session().Ask("all are quiet")
	r.Config("config.yaml", "")
	watched.Ask("at last", Say("the first"))
	Equal(t, d.next().body, "the first")
}

func TestAHungNotificationServerDelaysNothing(t *testing.T) {
	t.Parallel()
	r := New(t)
	newDesktop(r) // from which nothing is ever taken
	s := r.Session()
	for range 20 { // at five seconds each, these would outlast the rig's patience
		s.Submit("go")
	}
	s.Await("idle")
}

func TestOnlyTheServerCanClickAllow(t *testing.T) {
	t.Parallel()
	r := New(t)
	d, signals, s := newDesktop(r, "actions"), r.Listen(), r.Session("notify", false)
	s.Submit("go", elevate("network", "touch ran"))
	n := d.next()
	Has(t, n.body, "touch ran")
	Has(t, strings.Join(n.actions, ","), "once,Allow", "deny,Deny")
	for _, body := range [][]string{{"uint32:1", "string:once"}, {"string:malformed"}} {
		r.Sh("dbus-send --session --type=signal --dest=org.ollie.SessionManager " + notificationsPath + " " + notifications + ".ActionInvoked " + strings.Join(body, " "))
	}
	Must(t, d.conn.Emit(notificationsPath, notifications+".ActionInvoked", "malformed"))
	Must(t, d.conn.Emit(notificationsPath, notifications+".ActionInvoked", n.id, "deny"))
	Equal(t, signals.Body("ApprovalResolved")[2], any("deny"))
	Equal(t, <-d.closed, n.id)

	// A command too long to show whole cannot be allowed from here.
	s.Await("idle")
	s.Submit("go", elevate("network", "echo "+strings.Repeat("harmless ", 100)+"; touch ran"))
	n = d.next()
	Lacks(t, strings.Join(n.actions, ","), "Allow")
	r.Sh("ollie deny " + signals.Approval().ID)
	Equal(t, <-d.closed, n.id)
}
