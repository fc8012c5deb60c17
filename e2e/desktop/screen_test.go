//go:build desktop

package desktop

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"ollie/e2e/rig"
)

// The tests read the screen as a screen reader does, over AT-SPI. So the widget
// has no hooks for them, and a control with no accessible name fails a test.

const atspi = "org.a11y.atspi."

// A node is an accessible object.
type node struct {
	App  string
	Path dbus.ObjectPath
}

type box struct{ X, Y, W, H int32 }

// A registry is the little of at-spi2-core that makes Qt programs sign on.
type registry struct {
	mu    sync.Mutex
	roots []node
}

func newRegistry(r *rig.Rig) *registry {
	apps, conn := new(registry), r.Dial().Conn
	export := func(path dbus.ObjectPath, iface, member string, f any) {
		rig.Must(r.TB, conn.ExportMethodTable(map[string]any{member: f}, path, iface))
	}
	export("/org/a11y/bus", "org.a11y.Bus", "GetAddress", func() (string, *dbus.Error) { return r.Env["DBUS_SESSION_BUS_ADDRESS"], nil })
	export("/org/a11y/atspi/accessible/root", atspi+"Socket", "Embed", func(root node) (node, *dbus.Error) {
		apps.mu.Lock()
		defer apps.mu.Unlock()
		apps.roots = append(apps.roots, root)
		return node{conn.Names()[0], root.Path}, nil
	})
	for _, name := range []string{atspi + "Registry", "org.a11y.Bus"} {
		_, err := conn.RequestName(name, 0)
		rig.Must(r.TB, err)
	}
	return apps
}

// The bits of an object's state.
const (
	enabled = 1 << 8
	focused = 1 << 12
	showing = 1 << 25
)

// find looks for something on the screen with all of the states given. A name
// that ends in * is a prefix.
func (p *plasma) find(name string, states uint32) (box, bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	p.apps.mu.Lock()
	queue := slices.Clone(p.apps.roots)
	p.apps.mu.Unlock()
	prefix, open := strings.CutSuffix(name, "*")
	for i, apps := 0, len(queue); i < len(queue); i++ {
		object := p.Bus.Conn.Object(queue[i].App, queue[i].Path)
		var state []uint32
		var label string
		var children []node
		var at box
		if object.CallWithContext(ctx, atspi+"Accessible.GetState", 0).Store(&state) != nil || i >= apps && state[0]&showing == 0 {
			continue
		}
		_ = object.CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, atspi+"Accessible", "Name").Store(&label)
		if label = strings.TrimSpace(label); i >= apps && state[0]&states == states && (label == name || open && strings.HasPrefix(label, prefix)) &&
			object.CallWithContext(ctx, atspi+"Component.GetExtents", 0, uint32(0)).Store(&at) == nil && at.W > 0 {
			return at, true
		}
		_ = object.CallWithContext(ctx, atspi+"Accessible.GetChildren", 0).Store(&children) // it may have just gone
		queue = append(queue, children...)
	}
	return box{}, false
}

func (p *plasma) await(what, name string, states uint32) (at box) {
	p.t.Helper()
	p.until(what+name, func() (found bool) {
		at, found = p.find(name, states)
		return found
	})
	return at
}

func (p *plasma) see(name string) box {
	p.t.Helper()
	return p.await("the screen shows ", name, enabled)
}

func (p *plasma) focusIsOn(name string) {
	p.t.Helper()
	p.await("the focus is on ", name, focused)
}

func (p *plasma) gone(name string) {
	p.t.Helper()
	p.until("the screen no longer shows "+name, func() bool {
		_, found := p.find(name, 0)
		return !found
	})
}

// until looks at a gentle pace: each look keeps Plasma from drawing.
func (p *plasma) until(what string, holds func() bool) {
	p.t.Helper()
	for end := time.Now().Add(25 * time.Second); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			p.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// timed logs how long a step took, and the longest that the shell's main thread
// kept a caller waiting meanwhile.
func (p *plasma) timed(what string, step func()) {
	p.t.Helper()
	p.apps.mu.Lock()
	root := p.apps.roots[len(p.apps.roots)-1]
	p.apps.mu.Unlock()
	ctx, stop := context.WithCancel(p.t.Context())
	defer stop()
	worst := make(chan time.Duration, 1)
	go func() {
		var longest time.Duration
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			asked := time.Now()
			p.Bus.Conn.Object(root.App, root.Path).CallWithContext(ctx, atspi+"Accessible.GetState", 0)
			longest = max(longest, time.Since(asked))
		}
		worst <- longest
	}()
	began := time.Now()
	step()
	took := time.Since(began)
	stop()
	p.t.Logf("%s took %v; the shell's longest pause was %v", what, took.Round(time.Millisecond), (<-worst).Round(time.Millisecond))
}
