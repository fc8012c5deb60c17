// Package dbusapi is the bus front end. It translates, and decides nothing.
package dbusapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/godbus/dbus/v5"

	"ollie/dbusapi/client"
	"ollie/introspection"
	"ollie/runtime"
)

// ErrRunning means that another daemon owns the bus name.
var ErrRunning = errors.New("another ollie daemon owns " + client.BusName)

// A Notifier reaches the user when no caller waits.
type Notifier interface {
	Warn(error)             // tells of a failure
	Await(*runtime.Session) // has the next answer shown at length
}

// A Server is the daemon's place on the session bus.
type Server struct {
	Conn     *dbus.Conn
	Notifier // set it before Serve

	m         *runtime.Manager
	objects   objects
	described map[dbus.ObjectPath]*string
	callers   callers
	signals   *emitter
	showings  showings
	ready     chan struct{} // closed by Serve
}

// Connect joins the session bus, and makes sure that no daemon is on it.
func Connect() (*Server, error) {
	s := &Server{ready: make(chan struct{}), objects: objects{}, described: map[dbus.ObjectPath]*string{}}
	s.callers = callers{byName: map[string]*caller{}, arrived: map[*dbus.Message]*call{}, watches: map[watch]func(){}}
	s.showings.unclaimed = map[*runtime.Session]*time.Timer{}
	s.export(client.Path, client.Manager, manager{s})
	s.export(client.Path, client.Sessions, sessions{s})
	s.export(client.Path, "org.freedesktop.DBus.Properties", properties{})
	s.describe(client.Path, introspection.Interfaces())
	s.export(krunnerPath, krunnerInterface, krunner{s})
	s.describe(krunnerPath, krunnerXML)

	var err error
	if s.Conn, err = client.Connect(dbus.WithHandler(s.objects), dbus.WithIncomingInterceptor(s.arrived)); err != nil {
		return nil, err
	}
	taken := false
	if err = s.Conn.BusObject().Call("org.freedesktop.DBus.NameHasOwner", 0, client.BusName).Store(&taken); taken {
		err = ErrRunning
	}
	if err != nil {
		s.Conn.Close()
		return nil, err
	}
	return s, nil
}

// Serve serves m. It claims the name last, so that the first call finds
// everything ready.
func (s *Server) Serve(m *runtime.Manager) error {
	s.m, s.signals = m, newEmitter(s.Conn, m)
	close(s.ready)
	// A caller that has left is told of by its name losing its owner.
	if err := s.Conn.AddMatchSignal(dbus.WithMatchSender(busDaemon), dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(2, "")); err != nil {
		return err
	}
	reply, err := s.Conn.RequestName(client.BusName, dbus.NameFlagDoNotQueue)
	if err != nil {
		return fmt.Errorf("cannot claim %s: %w", client.BusName, err)
	}
	if reply != dbus.RequestNameReplyPrimaryOwner {
		return ErrRunning
	}
	return nil
}

// Context ends when the connection to the bus does.
func (s *Server) Context() context.Context { return s.Conn.Context() }

// Close sends the signals that are due, and leaves the bus.
func (s *Server) Close() {
	if s.signals != nil {
		s.signals.close()
	}
	s.Conn.Close()
}

// properties answers the clients that ask every object for its properties.
type properties struct{}

func (properties) GetAll(string) (map[string]dbus.Variant, error) {
	return map[string]dbus.Variant{}, nil
}
