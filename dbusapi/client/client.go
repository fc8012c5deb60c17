// Package client is a Go client for ollie's D-Bus service.
package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/godbus/dbus/v5"

	"ollie/runtime/fault"
)

// A Client is a connection to the session bus.
type Client struct{ Conn *dbus.Conn }

// Options are the a{sv} that some methods take.
type Options map[string]any

// ErrNoBus is in the chain of an error from Connect.
var ErrNoBus = errors.New("no session bus; log in to a desktop, or run under `dbus-run-session`")

// Connect opens a connection to the session bus, which it never starts. Its
// signals arrive in order.
func Connect(options ...dbus.ConnOption) (*dbus.Conn, error) {
	conn, err := dbus.SessionBusPrivateNoAutoStartup(append(options, dbus.WithSignalHandler(dbus.NewSequentialSignalHandler()))...)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrNoBus, err)
	}
	if err = conn.Auth(nil); err == nil {
		err = conn.Hello()
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("%w (%w)", ErrNoBus, err)
	}
	return conn, nil
}

// Dial connects to the session bus. The first call activates the daemon.
func Dial() (*Client, error) {
	conn, err := Connect()
	if err != nil {
		return nil, err
	}
	return &Client{conn}, nil
}

// Close closes the connection.
func (c *Client) Close() { c.Conn.Close() }

// A Reply is the result of a call. Err has the daemon's kind of fault.
type Reply struct {
	Err  error
	Body []any
}

// Store copies the reply's values to the pointers given.
func (r Reply) Store(values ...any) error {
	if r.Err != nil {
		return r.Err
	}
	return dbus.Store(r.Body, values...)
}

// Value returns the one value of a reply.
func Value[T any](r Reply) (v T, err error) {
	err = r.Store(&v)
	return v, err
}

// Manager calls a method of org.ollie.SessionManager.
func (c *Client) Manager(ctx context.Context, method string, args ...any) Reply {
	return c.call(ctx, Manager+"."+method, args)
}

// Sessions calls a method of org.ollie.Sessions1.
func (c *Client) Sessions(ctx context.Context, method string, args ...any) Reply {
	return c.call(ctx, Sessions+"."+method, args)
}

func (c *Client) call(ctx context.Context, method string, args []any) Reply {
	return c.Start(ctx, method, args...)()
}

// Start sends a call, given its method's full name, and returns a function that
// waits for the reply. Calls take effect in the order that they were started.
func (c *Client) Start(ctx context.Context, method string, args ...any) func() Reply {
	call := c.Conn.Object(BusName, Path).GoWithContext(ctx, method, 0, nil, args...)
	return func() Reply { return replyOf(<-call.Done) }
}

func replyOf(call *dbus.Call) Reply {
	e, ok := errors.AsType[dbus.Error](call.Err)
	switch kind, ours := strings.CutPrefix(e.Name, ErrPrefix); {
	case !ok:
		return Reply{call.Err, call.Body}
	case ours:
		return Reply{Err: fault.Kind(kind).Wrap(e)}
	case e.Name == "org.freedesktop.DBus.Error.ServiceUnknown" || e.Name == "org.freedesktop.DBus.Error.NameHasNoOwner":
		return Reply{Err: errors.New("the daemon is not running, and the bus cannot start it; run `make install`, or start ollie-dbus")}
	case e.Name == "org.freedesktop.DBus.Error.NoReply":
		return Reply{Err: errors.New("the daemon stopped before it replied")}
	}
	return Reply{Err: e}
}

// Restarted names the signal that says that the daemon has come or gone.
const Restarted = "org.freedesktop.DBus.NameOwnerChanged"

// Signals gives the daemon's signals, and Restarted, in order. The channel
// closes with the connection.
func (c *Client) Signals(ctx context.Context) (<-chan *dbus.Signal, error) {
	signals := make(chan *dbus.Signal, 16)
	c.Conn.Signal(signals)
	return signals, errors.Join(
		c.Conn.AddMatchSignalContext(ctx, dbus.WithMatchSender(BusName), dbus.WithMatchObjectPath(Path)),
		c.Conn.AddMatchSignalContext(ctx, dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, BusName)))
}

// Entries gives each the entries of a chat from cursor on, and returns the
// cursor to go on from.
func (c *Client) Entries(ctx context.Context, session string, cursor int64, each func(Entry)) (int64, error) {
	for {
		var entries []Entry
		next := cursor
		if err := c.Sessions(ctx, "GetEntries", session, cursor, int32(0)).Store(&entries, &next); err != nil || len(entries) == 0 {
			return cursor, err
		}
		for _, e := range entries {
			each(e)
		}
		cursor = next
	}
}

// Ask submits a prompt, with the contents of any image files, and waits for its
// turn to end, which raises no notification.
func (c *Client) Ask(ctx context.Context, session, prompt string, images ...[]byte) (o Outcome, err error) {
	err = c.Sessions(ctx, "Ask", session, prompt, Options{"notify": false, "images": images}).Store(&o.Status, &o.Answer, &o.Error)
	return o, err
}

// Pursue is Ask for a goal, which the session's workflow takes up.
func (c *Client) Pursue(ctx context.Context, session, goal string) (o Outcome, err error) {
	err = c.Sessions(ctx, "Pursue", session, goal, Options{"notify": false}).Store(&o.Status, &o.Answer, &o.Error)
	return o, err
}
