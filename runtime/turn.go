package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"runtime/debug"
	"sync/atomic"

	"ollie/runtime/backend"
	"ollie/runtime/fault"
)

// A turn is the work that keeps a session from being idle: answering a
// prompt, or a chore such as compacting. Its methods take mu themselves.
type turn struct {
	*Session
	pending
	ctx    context.Context
	cancel context.CancelCauseFunc
	ended  chan struct{}
	prompt *Prompt // nil for a chore

	seqAtStart int64 // of the newest prompt

	rig       *rig
	answer    string
	steerable bool       // under mu
	running   []*process // under mu: the commands that it waits for
	tracking  tracking
	spawned   atomic.Int32
}

// A stop is the error of a turn that a limit or a hook ended.
type stop struct{ why string }

func (s stop) Error() string { return "stopped: " + s.why }

func stopf(format string, args ...any) error {
	return fault.Limit.Wrap(stop{fmt.Sprintf(format, args...)})
}

// startTurn puts a prompt in the history and the chat, and starts its turn.
func (s *Session) startTurn(p Prompt, with pending) error {
	a, err := s.currentAgent()
	if err != nil {
		return err
	}
	if s.ledger.Active { // load could not close the last turn
		if err := s.closeTurn(Notice, ""); err != nil {
			return err
		}
	}
	if err := s.record(Record{Op: OpTurn, Prompt: &p, Text: a.Rules}); err != nil {
		return err
	}
	if err := cmp.Or(s.say(User, p.Text), s.sayImages(p.Images)); err != nil {
		return err
	}
	with.chain = cmp.Or(with.chain, new(chain))
	s.start(&turn{pending: with, prompt: &p, steerable: true}, (*turn).respond)
	return nil
}

// start makes the session busy with work.
func (s *Session) start(t *turn, work func(*turn) error) {
	t.Session, t.ended = s, make(chan struct{})
	t.ctx, t.cancel = context.WithCancelCause(s.m.ctx)
	s.turn, t.seqAtStart = t, s.ledger.Seq
	s.setState(Thinking)
	s.chores.Go(func() {
		var err error
		defer func() {
			if bug := recover(); bug != nil {
				log.Printf("session %s: %v\n%s", s.ID(), bug, debug.Stack())
				err = fmt.Errorf("a bug in ollie ended the turn: %v", bug)
			}
			t.finish(err)
		}()
		err = work(t)
	})
}

// respond is a turn on a prompt: its hooks, around the loop.
func (t *turn) respond() (err error) {
	if t.rig, err = t.equip(t.ctx); err == nil {
		err = t.preTurn()
	}
	if err == nil {
		err = t.startServers()
	}
	for again, round := true, 0; again && err == nil; round++ {
		if err = t.loop(); err == nil {
			again, err = t.postTurn(round)
		}
	}
	if _, stopped := errors.AsType[stop](err); err != nil && !stopped && t.ctx.Err() == nil && t.rig != nil {
		t.turnError(err)
	}
	return err
}

// loop asks the model and runs its tools until it has nothing more to do.
func (t *turn) loop() error {
	var rounds repeats
	for steps := 1; ; steps++ {
		reply, err := t.ask()
		if err != nil {
			return err
		}
		if len(reply.ToolCalls) == 0 {
			if t.steered() {
				continue
			}
			return nil
		}
		results, err := t.runCalls(reply.ToolCalls)
		if err != nil {
			return err
		}
		if err := rounds.check(reply.ToolCalls, results); err != nil {
			return err
		}
		if steps == t.rig.MaxSteps {
			return stopf("the turn reached its limit of %d tool rounds (maxSteps); send a prompt to go on", steps)
		}
	}
}

// steered reports whether there is steering that the model has not seen. If
// not, none is taken from now on.
func (t *turn) steered() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.steerable = len(t.ledger.Steering) > 0
	return t.steerable
}

// ask gets the model's next message into the chat and the history. It compacts
// first if the history is near the limit, or else once if the server says so.
func (t *turn) ask() (reply backend.Reply, err error) {
	client, model, err := t.model(t.ctx)
	if err != nil {
		return reply, err
	}
	info := client.Info(t.ctx, model)
	for compacted := false; ; compacted = true {
		req, size, err := t.nextRequest(model, info)
		if err != nil {
			return reply, err
		}
		var overflow error
		if compacted || !nearLimit(&req, size, info) {
			reply, overflow = t.chat(client, req)
			if err := t.heard(reply, overflow); compacted || backend.TypeOf(err) != backend.TypeOverflow {
				return reply, err
			}
		}
		if err := t.compact(automatic(overflow, size)); err != nil {
			return reply, err
		}
	}
}

func (t *turn) nextRequest(model string, info backend.Info) (req backend.Request, size int, err error) {
	if err := cmp.Or(context.Cause(t.ctx), t.withinBudget()); err != nil {
		return req, 0, err
	}
	err = t.use(func() error {
		t.setState(Thinking)
		if len(t.ledger.Steering) > 0 {
			if err := t.record(Record{Op: OpSteered}); err != nil {
				return err
			}
		}
		req = t.request(t.rig, model, info)
		size = t.ledger.size(&req)
		if info.NoTools && t.rig.toolless != model && len(t.rig.AutoLoad) > 0 {
			t.rig.toolless = model
			return t.say(Notice, model+" cannot call tools, so it can only talk")
		}
		return nil
	})
	return req, size, err
}

// heard records a reply, or what a failed request cost. It returns failure, or
// its own error.
func (t *turn) heard(reply backend.Reply, failure error) error {
	t.answer = reply.Content
	if failure != nil {
		err := t.Charge(reply.Usage)
		if backend.TypeOf(failure) == backend.TypeOverflow && err == nil {
			err = t.use(func() error { return cmp.Or(t.endStream(), t.record(Record{Op: OpRetry})) })
		}
		return cmp.Or(err, failure)
	}
	err := t.use(func() error {
		if err := t.endStream(); err != nil {
			return err
		}
		if err := t.record(Record{Op: OpMessage, Message: &reply.Message, Usage: &reply.Usage}); err != nil || !reply.Truncated {
			return err
		}
		return t.say(Notice, "the answer was cut at the limit on output tokens (maxTokens)")
	})
	return cmp.Or(err, t.chargeParent(reply.Usage))
}

// A chatSink streams a reply into the chat.
type chatSink struct{ *turn }

func (c chatSink) Text(piece string) error      { return c.add(Assistant, piece) }
func (c chatSink) Reasoning(piece string) error { return c.add(Reasoning, piece) }

func (c chatSink) add(kind EntryKind, piece string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.extend(kind, piece)
}

func (c chatSink) Retry(notice string) error {
	return c.use(func() error { return cmp.Or(c.say(Notice, notice), c.record(Record{Op: OpRetry})) })
}

// finish closes the turn, and starts the next one if it ended well.
func (t *turn) finish(err error) {
	cfg, _ := t.m.Config.Load()
	if err == nil && t.prompt != nil {
		t.reportToWatchers()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	defer close(t.ended)

	outcome, kind, line := Outcome{Status: Done, Answer: t.answer, Err: err}, Notice, ""
	switch _, stopped := errors.AsType[stop](err); {
	case t.ctx.Err() != nil:
		outcome.Status, outcome.Err = Interrupted, context.Cause(t.ctx)
	case stopped:
		outcome.Status = Stopped
	case err != nil:
		outcome.Status, kind = Failed, Error
	}
	t.cancel(nil)
	if outcome.Err != nil {
		line = outcome.Err.Error()
	}
	if t.prompt != nil {
		err = t.closeTurn(kind, line)
	} else if err = nil; line != "" {
		err = cmp.Or(t.say(kind, line), t.sayPaused())
	}
	if err != nil {
		outcome.Status, outcome.Err = Failed, err
	}
	t.turn = nil
	if t.prompt != nil || outcome.Status == Failed {
		meta := t.Meta()
		notify := cfg.Notify && !t.quiet && !meta.Quiet && meta.Parent == "" && t.watched.Load() == 0 && outcome.Status != Interrupted
		t.emit(Event{Kind: TurnFinished, Outcome: outcome, Notify: notify})
	}
	if outcome.Status != Done || !t.startNext() {
		t.setState(Idle)
		t.dropWaiters(errors.New("an earlier turn did not end well, so the prompt waits in the paused queue"))
		t.restLater()
	}
	t.syncSoon()
	t.resolve(outcome)
}

// startNext starts the first queued prompt, and reports whether it did.
func (t *turn) startNext() bool {
	// A chore does not take up a queue that was paused before it.
	if len(t.ledger.Queue) == 0 || t.prompt == nil && t.ledger.Seq == t.seqAtStart {
		return false
	}
	next := t.ledger.Queue[0]
	if err := t.startTurn(next, t.Session.pending[next.Seq]); err != nil {
		_ = t.say(Error, err.Error()) // if this fails too, the waiters still hear
		return false
	}
	t.takePending(next.Seq)
	t.emit(Event{Kind: Changed, Text: "queue"})
	return true
}
