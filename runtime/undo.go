package runtime

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"ollie/runtime/backend"
	"ollie/runtime/fault"
	"ollie/runtime/snapshot"
	"ollie/runtime/text"
)

// A pastTurn is a turn as the whole log tells it.
type pastTurn struct {
	prompt        string
	entry         int64 // where it starts in the chat
	position      int   // and in the log
	before, after []backend.Message
	cleared       bool      // the history was cleared since, and undo must not bring it back
	reset         *pastTurn // where the history was first cleared or compacted between it and the next

	dir       string
	changes   []snapshot.Change
	untracked string // why its changes are not known
}

// A timeline is the turns that stand, and those that redo would bring back.
type timeline struct {
	done, undone []*pastTurn
	ledger       Ledger
	records      int
}

const (
	undo = "undo"
	redo = "redo"
)

func move(from, to *[]*pastTurn) {
	if n := len(*from); n > 0 {
		*from, *to = (*from)[:n-1], append(*to, (*from)[n-1])
	}
}

func (tl *timeline) apply(r Record) {
	last := new(pastTurn)
	if len(tl.done) > 0 {
		last = tl.done[len(tl.done)-1]
	}
	if r.Op == OpReset && r.Text == "" && !tl.ledger.Active && last.reset == nil {
		last.reset = &pastTurn{entry: r.Entries, position: tl.records}
	}
	switch {
	case r.Op == OpTurn:
		p := &pastTurn{prompt: text.Excerpt(r.Prompt.Text, 100), entry: r.Entries, position: tl.records, before: slices.Clip(tl.ledger.History)}
		tl.done, tl.undone = append(tl.done, p), nil
	case r.Op == OpRetract:
		move(&tl.done, new([]*pastTurn))
	case r.Op == OpChanged:
		last.dir, last.changes, last.untracked = r.Path, append(last.changes, r.Changes...), cmp.Or(last.untracked, r.Text)
	case r.Op == OpReset && r.Text == undo:
		last.after = slices.Clip(tl.ledger.History)
		move(&tl.done, &tl.undone)
	case r.Op == OpReset && r.Text == redo:
		move(&tl.undone, &tl.done)
	case r.Op == OpReset && r.Ledger.History == nil:
		for _, p := range slices.Concat(tl.done, tl.undone) {
			p.cleared = true
		}
	}
	tl.ledger.apply(r)
	tl.records++
}

// withTimeline takes mu, and reads the whole log. Only these rare calls do.
func (s *Session) withTimeline(f func(*timeline) error) error {
	return s.use(func() error {
		tl := new(timeline)
		if err := s.journal.Replay(true, tl.apply); err != nil {
			return fault.Storage.Wrap(err)
		}
		return f(tl)
	})
}

// turn finds a turn by its number, or with 0 the last.
func (tl *timeline) turn(number int) (*pastTurn, error) {
	if number = cmp.Or(number, len(tl.done)); number < 1 || number > len(tl.done) {
		return nil, fault.NotFound.Errorf("turn %d not found; the session has %d", number, len(tl.done))
	}
	return tl.done[number-1], nil
}

// A TurnInfo describes a turn that stands.
type TurnInfo struct {
	Number int
	Prompt string
	Files  int // paths that it changed
}

// Turns lists the turns that have not been undone.
func (s *Session) Turns() (turns []TurnInfo, err error) {
	err = s.withTimeline(func(tl *timeline) error {
		for i, p := range tl.done {
			turns = append(turns, TurnInfo{i + 1, p.prompt, len(snapshot.Sum(p.changes))})
		}
		return nil
	})
	return turns, err
}

// Diff shows what a turn, or with 0 the last, changed in the files.
func (s *Session) Diff(number int) (string, error) {
	var p *pastTurn
	if err := s.withTimeline(func(tl *timeline) (err error) {
		p, err = tl.turn(number)
		return err
	}); err != nil {
		return "", err
	}
	if p.untracked != "" {
		return "", fault.NotFound.Errorf("there is no snapshot of that turn's files: %s", p.untracked)
	}
	return s.m.snapshots.Diff(p.dir, snapshot.Sum(p.changes)), nil
}

// Undo takes the last turn out of the history and, with files, reverses its
// changes: all of that, or nothing. It returns the notice that it adds to the chat.
func (s *Session) Undo(files bool) (string, error) { return s.travel(undo, files) }

// Redo reverses the last Undo.
func (s *Session) Redo(files bool) (string, error) { return s.travel(redo, files) }

func (s *Session) travel(way string, files bool) (report string, err error) {
	err = s.withTimeline(func(tl *timeline) error {
		turns := map[string][]*pastTurn{undo: tl.done, redo: tl.undone}[way]
		if err := s.idle(way); err != nil {
			return err
		} else if len(turns) == 0 {
			return fault.NotFound.Errorf("there is no turn to %s", way)
		}
		p, ledger := turns[len(turns)-1], *s.ledger
		history, changes, number := p.after, snapshot.Sum(p.changes), len(tl.done)+1
		if way == undo {
			history, changes, number = p.before, snapshot.Reverse(changes), len(tl.done)
		}
		if !p.cleared {
			ledger.History = history
		}
		outcome, err := s.restore(p, changes, files)
		if err != nil {
			return fault.KindOf(err).Errorf("cannot %s: %w; `%[1]s chat` leaves the files as they are", way, err)
		}
		if err := s.record(Record{Op: OpReset, Text: way, Ledger: &ledger}); err != nil {
			return err
		}
		report = fmt.Sprintf("%sid turn %d (%s); %s", way[:3], number, p.prompt, outcome)
		return s.say(Notice, report)
	})
	return report, err
}

func (s *Session) restore(p *pastTurn, changes []snapshot.Change, files bool) (string, error) {
	switch {
	case !files:
		return "the files were left alone", nil
	case p.untracked != "":
		return "", fault.NotFound.Errorf("there is no snapshot of the turn's files: %s", p.untracked)
	case len(changes) == 0:
		return "no changes to files were recorded", nil
	}
	return fmt.Sprintf("paths restored: %d", len(changes)), s.m.snapshots.Apply(p.dir, changes)
}

func travelCommand(way string) func(context.Context, *Session, string) (string, error) {
	return does(func(s *Session, arg string) error {
		if arg != "" && arg != "chat" {
			return usageOf(way)
		}
		_, err := s.travel(way, arg == "")
		return err
	})
}

func diffCommand(_ context.Context, s *Session, arg string) (string, error) {
	number, err := strconv.Atoi(cmp.Or(arg, "0"))
	if err != nil {
		return "", usageOf("diff")
	}
	diff, err := s.Diff(number)
	return cmp.Or(diff, "no changes to files were recorded"), err
}

func listTurns(s *Session) (string, error) {
	turns, err := s.Turns()
	return table(turns, "no turns", func(t TurnInfo) string { return fmt.Sprintf("%d\t%d changed\t%s", t.Number, t.Files, t.Prompt) }), err
}
