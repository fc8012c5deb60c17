package fsapi

import (
	"runtime"
	"sync"
	"weak"
)

// names gives all who hold one file of a Store the same record of its name, so
// that each follows a rename. A client such as 9pfuse renames with one fid, and
// goes on with another.
type names struct {
	scraps sync.Map // see view.made

	mu   sync.Mutex
	held map[string]weak.Pointer[heldName]
}

type heldName struct {
	all  *names
	name string // under all.mu
}

func (n *names) hold(name string) *heldName {
	n.mu.Lock()
	defer n.mu.Unlock()
	h := n.held[name].Value()
	if h == nil {
		h = &heldName{all: n}
		h.place(name)
	}
	return h
}

func (h *heldName) place(name string) {
	n := h.all
	if n.held == nil {
		n.held = map[string]weak.Pointer[heldName]{}
	}
	h.name, n.held[name] = name, weak.Make(h)
	runtime.AddCleanup(h, n.forget, name)
}

func (n *names) forget(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.held[name].Value() == nil {
		delete(n.held, name)
	}
}

func (h *heldName) get() string {
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	return h.name
}

func (h *heldName) set(name string) {
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	delete(h.all.held, h.name)
	h.place(name)
}
