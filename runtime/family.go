package runtime

import (
	"context"
	"maps"
	"slices"

	"ollie/runtime/backend"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
)

// A child never has more access than its parent (see equip), its cost counts
// toward the parent's, and it stops with the parent. Nothing here holds mu.

// Parent returns the session's parent, or nil.
func (s *Session) Parent() *Session {
	if key := s.Meta().Parent; key != "" {
		return s.m.sessionByKey(key)
	}
	return nil
}

func (s *Session) root() *Session {
	for parent := s.Parent(); parent != nil; parent = s.Parent() {
		s = parent
	}
	return s
}

// Children returns the session's children, oldest first.
func (s *Session) Children() []*Session {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	var children []*Session
	for _, other := range s.m.byKey {
		if other.Meta().Parent == s.key {
			children = append(children, other)
		}
	}
	slices.SortFunc(children, byAge)
	return children
}

// inherit makes meta that of a child of parent.
func (meta *Meta) inherit(parent *Session) error {
	depth := 0
	for ancestor := parent; ancestor != nil; ancestor = ancestor.Parent() {
		depth++
	}
	if depth > limit.SubagentDepth {
		return fault.Limit.Errorf("subagents can go %d levels deep, which is the limit; do this part yourself", limit.SubagentDepth)
	}
	from := parent.Meta()
	for name, value := range meta.Vars {
		if bound, ok := from.Vars[name]; !ok || bound != value {
			return fault.Denied.Errorf("permission denied: a child has its parent's variables, so it cannot set %s", name)
		}
	}
	meta.Parent, meta.Vars, meta.Env = from.Key, maps.Clone(from.Vars), from.Env
	meta.Strict, meta.Yolo = meta.Strict || from.Strict, meta.Yolo && from.Yolo
	return nil
}

// Spawn implements tool.Host.
func (t *turn) Spawn(ctx context.Context, agent, task string) (string, error) {
	var child *Session
	err := fault.Limit.Errorf("a turn can start %d subagents, which is the limit; do the rest yourself", limit.Subagents)
	if t.spawned.Add(1) <= limit.Subagents {
		child, err = t.m.Create(Options{Agent: agent, Parent: t.ID(), Transient: true})
	}
	if fault.KindOf(err) == fault.Limit {
		_ = t.Notice("stopped a subagent: " + err.Error()) // the model is told in any case
	}
	if err != nil {
		return "", err
	}
	defer func() {
		// Saving its transcript waits for the disk, which an interrupt must not.
		if ctx.Err() == nil {
			child.discard()
		} else {
			t.chores.Go(child.discard)
		}
	}()
	outcome, err := child.Ask(task, false)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { _, _ = child.Interrupt() })()
	o := <-outcome
	return o.Answer, o.Err
}

// Charge adds usage from outside the history to the session and its ancestors.
func (s *Session) Charge(usage backend.Usage) error {
	if usage.Requests == 0 {
		return nil
	}
	if err := s.use(func() error { return s.record(Record{Op: OpUsage, Usage: &usage}) }); err != nil {
		return err
	}
	return s.chargeParent(usage)
}

func (s *Session) chargeParent(usage backend.Usage) error {
	if parent := s.Parent(); parent != nil {
		return parent.Charge(usage)
	}
	return nil
}

// withinBudget returns an error if the session or an ancestor may spend no more.
func (s *Session) withinBudget() error {
	for ; s != nil; s = s.Parent() {
		most := s.Meta().MaxCost
		if most == 0 {
			continue
		}
		switch total, _, err := s.Usage(); {
		case err != nil:
			return err
		case total.Unpriced:
			return stopf("the spending limit cannot be kept, since a model's price is unknown; give it in config.yaml, or unset maxCost")
		case total.Cost >= most:
			return stopf("the session has spent $%.4f, and its limit is $%.4f; raise maxCost to go on", total.Cost, most)
		}
	}
	return nil
}
