package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync/atomic"

	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// A chain counts the messages between agents that one prompt from outside has
// set off, so that two peers cannot answer each other for ever.
type chain struct{ messages atomic.Int32 }

// peers returns the linked sessions. It needs no lock.
func (s *Session) peers() []*Session {
	var peers []*Session
	for _, key := range s.Meta().Peers {
		// A crash between the two halves of a change leaves a one-way link, which is none.
		if peer := s.m.sessionByKey(key); peer != nil && slices.Contains(peer.Meta().Peers, s.key) {
			peers = append(peers, peer)
		}
	}
	return peers
}

// Peers lists the ids of the linked sessions.
func (s *Session) Peers() []string {
	var ids []string
	for _, peer := range s.peers() {
		ids = append(ids, peer.ID())
	}
	return ids
}

// Link links two sessions both ways, or unlinks them, and reports whether that
// changed anything.
func (s *Session) Link(id string, linked bool) (bool, error) {
	peer, err := s.m.Session(id)
	if err != nil {
		return false, err
	}
	if peer == s {
		return false, fault.Invalid.Errorf("invalid peer: a session cannot be its own")
	}
	s.m.linking.Lock()
	defer s.m.linking.Unlock()
	if slices.Contains(s.peers(), peer) == linked {
		return false, nil
	}
	for _, pair := range [...][2]*Session{{s, peer}, {peer, s}} {
		from, to := pair[0], pair[1]
		from.mu.Lock()
		err := from.saveMeta("peers", func(meta *Meta) {
			meta.Peers = slices.DeleteFunc(slices.Clone(meta.Peers), func(key string) bool { return key == to.key || s.m.sessionByKey(key) == nil })
			if linked {
				meta.Peers = append(meta.Peers, to.key)
			}
		})
		from.mu.Unlock()
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

// PeerSubmit sends a prompt to a linked session, and tells it who wrote. The
// text is never a command.
func (s *Session) PeerSubmit(id, prompt string) error {
	peer, err := s.m.Session(id)
	if err != nil {
		return err
	}
	return s.tell(peer, prompt, nil)
}

// tell does not hold mu.
func (s *Session) tell(peer *Session, message string, c *chain) error {
	if !slices.Contains(s.peers(), peer) {
		return fault.Denied.Errorf("permission denied: %s is not a peer of %s; link them first", peer.ID(), s.ID())
	}
	if err := checkPrompt(message); err != nil {
		return err
	}
	if c != nil && c.messages.Add(1) > limit.PeerMessages {
		why := fmt.Sprintf("agents have sent each other %d messages since a person last wrote", limit.PeerMessages)
		return cmp.Or(s.Notice("stopped: "+why), fault.Limit.Errorf("not sent: %s; give your answer here instead", why))
	}
	return peer.post(Prompt{Text: fmt.Sprintf("[from peer %s] %s", s.ID(), message), From: s.key}, pending{chain: c})
}

// Send implements tool.Host.
func (t *turn) Send(id, message string) (to []string, err error) {
	var errs []error
	for _, peer := range t.peers() {
		if id != "" && id != peer.ID() {
			continue
		}
		if err := t.tell(peer, message, t.chain); err != nil {
			errs = append(errs, err)
		} else {
			to = append(to, peer.ID())
		}
	}
	if to == nil && errs == nil {
		return nil, fault.NotFound.Errorf("no such peer; your peers are: %s", cmp.Or(strings.Join(t.Peers(), ", "), "none"))
	}
	return to, errors.Join(errs...)
}

// reportToWatchers shows the turn to each peer whose profile has watchPeers,
// unless that peer caused it.
func (t *turn) reportToWatchers() {
	for _, peer := range t.peers() {
		peer.mu.Lock()
		a, err := peer.currentAgent()
		peer.mu.Unlock()
		if err != nil || !a.WatchPeers || peer.key == t.prompt.From {
			continue
		}
		offset, _ := t.AnswerOffset()
		work, err := t.Chat(offset)
		if err == nil {
			report := fmt.Sprintf("I finished a turn.\nuser: %s\n%s", t.prompt.Text, work)
			err = t.tell(peer, text.Clip(report, limit.ToolResult), t.chain)
		}
		if err != nil {
			log.Printf("session %s: %v", t.ID(), err)
		}
	}
}
