package runtime

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"ollie/runtime/backend"
	"ollie/runtime/limit"
)

// Fork copies the session, as it was after a turn, into a new one in the same
// directory. Turn 0 is the last that has ended. The copy has the settings, the
// chat, the history and the plan, and starts with no usage, queue, peers or grants.
func (s *Session) Fork(number int, name string) (fork *Session, err error) {
	cfg, err := s.m.Config.Load()
	if err != nil {
		return nil, err
	}
	meta := *s.Meta()
	meta.Key, meta.Created, meta.Peers, meta.Grants, meta.Transient, meta.Copilot = newID(), time.Now(), nil, nil, false, false
	a, err := s.m.loadAgent(cfg, meta.Agent)
	if err != nil {
		return nil, err
	}
	id := cmp.Or(name, meta.Key)
	err = s.withTimeline(func(tl *timeline) error {
		// The copy stops where this turn starts.
		starts := append(slices.Clip(tl.done), &pastTurn{entry: s.journal.End().Index, position: tl.records})
		if s.ledger.Active && len(tl.done) > 0 {
			tl.done = tl.done[:len(tl.done)-1]
		}
		if _, err := tl.turn(number); err != nil && number != 0 {
			return err
		}
		if err := s.m.reserve(id, 1); err != nil {
			return err
		}
		end := starts[cmp.Or(number, len(tl.done))]
		if number != 0 {
			end = cmp.Or(tl.done[number-1].reset, end)
		}
		// No other goroutine knows the fork yet, so its lock can be taken under this one.
		fork, err = s.m.add(id, meta, cfg, a, func(to Journal) error { return s.copyTo(to, end) })
		return err
	})
	return fork, err
}

func (s *Session) copyTo(to Journal, end *pastTurn) error {
	if _, err := to.Open(); err != nil {
		return err
	}
	for i := range end.entry {
		from, next, err := s.span(i)
		if err != nil {
			return err
		}
		start := map[bool]int64{false: from.Chat, true: from.Reasoning}[from.Kind == Reasoning]
		content, err := s.text(start, start+next.Cursor()-from.Cursor(), 4*limit.Reply, from.Kind == Reasoning)
		if err = cmp.Or(err, to.Begin(from.Kind, content)); err != nil {
			return err
		}
	}
	var failure error
	position := 0
	err := s.journal.Replay(true, func(r Record) {
		switch position++; r.Op {
		case OpUsage, OpQueue, OpUnqueue, OpGoal, OpGoalEnd, OpChanged: // the files are the original's to undo
			return
		case OpReset:
			r.Ledger.Total, r.Ledger.Last, r.Ledger.Queue, r.Ledger.Holding = backend.Usage{}, backend.Usage{}, nil, 0
		}
		if r.Usage = nil; position <= end.position && failure == nil {
			failure = to.Append(r)
		}
	})
	return cmp.Or(err, failure, to.Sync())
}

func forkCommand(_ context.Context, s *Session, arg string) (string, error) {
	word, name := cutWord(arg)
	number, err := strconv.Atoi(word)
	if err != nil {
		number, name = 0, arg
	}
	fork, err := s.Fork(number, name)
	if err != nil {
		return "", err
	}
	return "forked into " + fork.ID(), nil
}
