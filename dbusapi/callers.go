package dbusapi

import (
	"context"
	"sync"

	"github.com/godbus/dbus/v5"

	"ollie/runtime"
)

const busDaemon = "org.freedesktop.DBus"

// A caller is one connection to the bus. Its calls take effect in the order
// that it sent them.
type caller struct {
	ctx   context.Context // ends when it leaves the bus
	leave context.CancelFunc
	last  chan struct{} // closed when its newest call has had its turn
}

// A call is a method call in progress.
type call struct {
	ctx   context.Context // the caller's
	after <-chan struct{}
	yield func() // lets the caller's next call begin; a method calls it before it waits
}

type callers struct {
	mu      sync.Mutex
	byName  map[string]*caller
	arrived map[*dbus.Message]*call // and not yet begun
	watches map[watch]func()
}

// arrived sees each message in the order of the wire, and must not block.
func (s *Server) arrived(msg *dbus.Message) {
	cs, sender := &s.callers, header(msg, dbus.FieldSender)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	switch {
	case msg.Type == dbus.TypeSignal && sender == busDaemon && header(msg, dbus.FieldMember) == "NameOwnerChanged" && len(msg.Body) == 3:
		if name, _ := msg.Body[0].(string); cs.byName[name] != nil && msg.Body[2] == "" {
			cs.byName[name].leave()
			delete(cs.byName, name)
		}
	case msg.Type == dbus.TypeMethodCall && s.objects.serves(msg):
		from := cs.byName[sender]
		if from == nil {
			from = new(caller)
			from.ctx, from.leave = context.WithCancel(context.Background())
			cs.byName[sender] = from
		}
		done := make(chan struct{})
		cs.arrived[msg] = &call{ctx: from.ctx, after: from.last, yield: sync.OnceFunc(func() { close(done) })}
		from.last = done
	}
}

// await returns msg's call, once the caller's earlier ones have had their turn.
func (cs *callers) await(msg *dbus.Message) *call {
	cs.mu.Lock()
	c := cs.arrived[msg]
	delete(cs.arrived, msg)
	cs.mu.Unlock()
	if c.after != nil {
		<-c.after
	}
	return c
}

// slow yields, and returns the context for work that may take a while.
func (c *call) slow() context.Context {
	c.yield()
	return c.ctx
}

// lasting returns the context for work that goes on if the caller leaves, as
// one that wants no reply does at once.
func (c *call) lasting() context.Context { return context.WithoutCancel(c.ctx) }

type watch struct {
	caller  context.Context
	session *runtime.Session
}

// watch starts or ends a caller's watch on a session. Leaving the bus ends it too.
func (cs *callers) watch(caller context.Context, s *runtime.Session, watching bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	key := watch{caller, s}
	switch end := cs.watches[key]; {
	case end != nil && !watching:
		end()
		delete(cs.watches, key)
	case end == nil && watching:
		unwatch, forget := s.Watch(), context.AfterFunc(caller, func() { cs.watch(caller, s, false) })
		cs.watches[key] = func() {
			unwatch()
			forget()
		}
	}
}
