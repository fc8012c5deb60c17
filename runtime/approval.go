package runtime

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"ollie/runtime/fault"
	"ollie/runtime/text"
	"ollie/runtime/tool"
)

// The answers to an Approval. A person gives one of the first three.
const (
	AllowOnce    = "once"
	AllowSession = "session"
	Deny         = "deny"
	timedOut     = "timeout"
	withdrawn    = "withdrawn"
)

type question struct {
	Approval
	answer chan string
}

// Approvals lists the questions that wait for an answer, oldest first.
func (m *Manager) Approvals() []Approval {
	m.mu.Lock()
	defer m.mu.Unlock()
	var list []Approval
	for _, q := range m.approvals {
		list = append(list, q.Approval)
	}
	return list
}

// Answer answers an approval. The first answer wins; a later one is NotFound.
func (m *Manager) Answer(id, answer string) error {
	if answer != AllowOnce && answer != AllowSession && answer != Deny {
		return fault.Invalid.Errorf("invalid answer %.40q: give once, session or deny", answer)
	}
	return m.resolve(id, answer)
}

func (m *Manager) resolve(id, answer string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.IndexFunc(m.approvals, func(q *question) bool { return q.ID == id })
	if i < 0 {
		return fault.NotFound.Errorf("approval %.40q not found; it was answered or withdrawn", id)
	}
	if answer == AllowSession && !m.approvals[i].Lasting {
		return fault.Invalid.Errorf("invalid answer: this can be allowed only once")
	}
	m.approvals[i].answer <- answer
	m.approvals = slices.Delete(m.approvals, i, i+1)
	return nil
}

// askPerson puts a question to the user and waits. It returns AllowOnce or
// AllowSession, or an error that tells the model why not.
func (t *turn) askPerson(ctx context.Context, a Approval) (string, error) {
	timeout, root := t.rig.cfg.ApprovalTimeout, t.root()
	a.ID, a.Session, a.Expires = strings.ToLower(rand.Text()[:8]), root, time.Now().Add(timeout)
	a.Reason = text.Excerpt(a.Reason, 300)
	if err := t.Notice("waiting for approval to " + a.Summary + " (" + a.ID + ")"); err != nil {
		return "", err
	}
	q := &question{a, make(chan string, 1)}
	root.mu.Lock() // so that no answer's event can come before this one
	t.m.mu.Lock()
	t.m.approvals = append(t.m.approvals, q)
	t.m.mu.Unlock()
	root.emit(Event{Kind: ApprovalAsked, Approval: a, Notify: root.watched.Load() == 0})
	root.mu.Unlock()

	// Whichever resolves it first wins, and the others find nothing.
	expiry := time.AfterFunc(timeout, func() { _ = t.m.resolve(a.ID, timedOut) })
	defer expiry.Stop()
	defer context.AfterFunc(ctx, func() { _ = t.m.resolve(a.ID, withdrawn) })()
	answer := <-q.answer
	root.mu.Lock()
	root.emit(Event{Kind: ApprovalResolved, Approval: a, Text: answer})
	root.mu.Unlock()
	switch answer {
	case AllowOnce:
		return answer, t.Notice("allowed once")
	case AllowSession:
		return answer, t.Notice("allowed for this session")
	case timedOut:
		return "", fault.Denied.Errorf("denied: nobody answered within %s, so it did not run", timeout)
	case withdrawn:
		return "", fault.Denied.Errorf("denied: the turn was interrupted before anyone answered, so it did not run")
	}
	return "", fault.Denied.Errorf("denied: the user refused, so it did not run; do not ask for it again")
}

// Approve implements tool.Host.
func (t *turn) Approve(ctx context.Context, e tool.Elevation, command, reason string) error {
	switch spec := t.spec(t.rig, tool.None); {
	case spec.Unconfined, e == tool.Network && spec.Network, e == tool.Git && spec.Git:
		return nil
	case spec.ReadOnly && e != tool.Network:
		return fault.Denied.Errorf("denied: this agent is read-only")
	case t.rig.vfs != nil && (e == tool.Full || e == tool.Git && t.rig.vfs.Mode != ""):
		return fault.Denied.Errorf("denied: this agent works only in its mounts")
	case e == tool.Full && t.Parent() != nil:
		return fault.Denied.Errorf("denied: a subagent cannot leave the sandbox; report what should be run")
	}
	summary := map[tool.Elevation]string{tool.Network: "use the network", tool.Git: "write to .git", tool.Full: "run outside the sandbox"}[e]
	answer, err := t.askPerson(ctx, Approval{Kind: string(e), Summary: summary, Command: command, Reason: reason, Lasting: e != tool.Full})
	if answer != AllowSession || err != nil {
		return err
	}
	return t.grant(e)
}

// grant stores an approval for the rest of the session. It is the top-level
// session's, so a child never has more than its parent.
func (t *turn) grant(e tool.Elevation) error {
	root := t.root()
	return root.use(func() error {
		if err := root.saveMeta("config", func(meta *Meta) { meta.Grants = append(slices.Clip(meta.Grants), e) }); err != nil {
			return fmt.Errorf("it did not run: %w", err)
		}
		return nil
	})
}
