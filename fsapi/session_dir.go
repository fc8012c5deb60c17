package fsapi

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"ollie/fsapi/ninep"
	"ollie/runtime"
)

// sessionInfo names a session's directory by its key, which a rename leaves alone.
func sessionInfo(place string, s *runtime.Session, name string) ninep.Info {
	return ninep.Info{Name: name, ID: place + "/" + s.Meta().Key, Mode: fs.ModeDir | 0o700, Time: s.Meta().Created}
}

// session is a session's directory in s/, or in session/, where agent is a directory.
func (t *tree) session(top string, s *runtime.Session) *ninep.Node {
	dir := t.sessionFiles(top, s, s.ID, top == "session")
	dir.Remove = func() error {
		t.drafts.settle(s)
		return t.errors.note(s.ID(), s.Kill())
	}
	dir.Rename = func(name string) error {
		t.drafts.settle(s)
		return t.errors.note(s.ID(), s.Rename(name))
	}
	return dir
}

func (t *tree) sessionFiles(place string, s *runtime.Session, name func() string, team bool) *ninep.Node {
	id := sessionInfo(place, s, "").ID
	dir := t.directory(id, func() []entry {
		agent := t.setting(s, "agent")
		if team {
			agent = entry{name: "agent", node: t.team(id+"/agent", s)}
		}
		return append(t.files(s), agent, t.toolsDir(id+"/t", keepFiles), entry{name: "peer", node: t.peers(id+"/peer", s)})
	})
	dir.Stat = func() (ninep.Info, error) { return sessionInfo(place, s, name()), t.alive(s) }
	dir.Remove = nothing
	walk := dir.Walk
	dir.Walk = func(name string) (*ninep.Node, error) {
		t.drafts.settle(s)
		node, err := walk(name)
		if err := cmp.Or(err, t.alive(s)); err != nil {
			return nil, err
		}
		if open := node.Open; open != nil { // a client may have walked here long ago
			node.Open = func(flag int) (*ninep.File, error) {
				t.drafts.settle(s)
				if err := t.alive(s); err != nil {
					return nil, err
				}
				return open(flag)
			}
		}
		return node, nil
	}
	return dir
}

// team lists the agents at work in a session: its own, by its profile's name,
// and its children, by their ids less the parent's.
func (t *tree) team(id string, s *runtime.Session) *ninep.Node {
	dir := t.directory(id, func() (members []entry) {
		add := func(name string, member *runtime.Session) {
			if !slices.ContainsFunc(members, func(e entry) bool { return e.name == name }) {
				members = append(members, entry{name: name, node: t.sessionFiles(id, member, func() string { return name }, false)})
			}
		}
		add(s.Meta().Agent, s)
		for _, child := range s.Children() {
			name := strings.TrimPrefix(child.ID(), s.ID()+".")
			if name == "" || name[0] == '.' || name == s.Meta().Agent {
				name = child.ID()
			}
			add(name, child)
		}
		return members
	})
	dir.Remove = nothing
	return dir
}

func (t *tree) peers(id string, s *runtime.Session) *ninep.Node {
	link := func(peer string, linked bool) (bool, error) {
		changed, err := s.Link(peer, linked)
		return changed, t.errors.note(s.ID()+"/peer", err)
	}
	dir := t.directory(id, func() (entries []entry) {
		for _, name := range s.Peers() {
			if peer, err := t.m.Session(name); err == nil {
				// The message is the receiver's to wait for.
				node := t.node(id, t.input(name, form{
					about: peer, check: func([]byte) error { return hasRoom(peer) }, whole: notBlank,
					take: func(message string) error { return s.PeerSubmit(peer.ID(), message) },
				}))
				open := node.Open
				node.Open = func(flag int) (*ninep.File, error) {
					t.drafts.settle(peer)
					return open(flag)
				}
				node.Remove = func() error {
					t.drafts.settle(peer)
					_, err := link(peer.ID(), false)
					return err
				}
				entries = append(entries, entry{name: name, node: node})
			}
		}
		return entries
	})
	dir.Create = func(name string, _ fs.FileMode) error {
		t.drafts.settle(nil)
		changed, err := link(name, true)
		if err == nil && !changed {
			return syscall.EEXIST
		}
		return err
	}
	dir.Remove = nothing
	return dir
}
