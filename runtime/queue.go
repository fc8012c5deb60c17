package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// pending is what goes with a prompt until its turn, and is not stored.
type pending struct {
	outcome chan Outcome // nil if nobody waits
	quiet   bool         // the one who waits wants no notification
	chain   *chain
}

// Submit runs a known /command at once. Any other prompt starts a turn, or
// during one joins the queue.
func (s *Session) Submit(ctx context.Context, prompt string) error {
	if IsCommand(prompt) {
		return s.Control(ctx, prompt)
	}
	return s.post(Prompt{Text: prompt}, pending{})
}

// Ask submits a prompt, which is never a command. The channel gives the outcome
// of its turn, or an error if the queue is paused before that turn comes.
func (s *Session) Ask(prompt string, notify bool) (<-chan Outcome, error) {
	return s.AskAbout(prompt, nil, notify)
}

// ErrBlank is the refusal of a prompt with no text.
var ErrBlank = fault.Invalid.Errorf("invalid prompt: it is blank")

func checkPrompt(prompt string) error {
	if len(prompt) > limit.Prompt {
		return fault.Limit.Errorf("the prompt has %d bytes, over the limit of %d MiB; put it in a file and name the file", len(prompt), limit.Prompt>>20)
	}
	if strings.TrimSpace(prompt) == "" {
		return ErrBlank
	}
	return nil
}

// post takes mu, and starts a turn or queues the prompt.
func (s *Session) post(p Prompt, with pending) error {
	if err := checkPrompt(p.Text); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// A turn that is being stopped would pause the queue over this prompt.
	for s.turn != nil && s.turn.ctx.Err() != nil {
		s.await(s.turn)
	}
	if err := s.load(); err != nil {
		return err
	}
	p.Seq, p.Text = s.ledger.Seq+1, text.Clean(p.Text)
	if s.turn == nil {
		return s.startTurn(p, with)
	}
	return s.enqueue(p, with)
}

// CheckEnqueue fails if the queue is full.
func (s *Session) CheckEnqueue() error { return s.use(s.roomInQueue) }

func (s *Session) roomInQueue() error {
	if len(s.ledger.Queue) >= limit.Queue {
		return fault.Limit.Errorf("the queue holds %d prompts, which is the limit", limit.Queue)
	}
	return nil
}

func (s *Session) enqueue(p Prompt, with pending) error {
	if err := s.roomInQueue(); err != nil {
		return err
	}
	if err := s.record(Record{Op: OpQueue, Prompt: &p}); err != nil {
		return err
	}
	if s.pending == nil {
		s.pending = map[int64]pending{}
	}
	s.pending[p.Seq] = with
	s.emit(Event{Kind: Changed, Text: "queue"})
	return nil
}

// Enqueue queues a prompt, and starts nothing even if the session is idle.
func (s *Session) Enqueue(prompt string) error {
	if err := checkPrompt(prompt); err != nil {
		return err
	}
	return s.use(func() error { return s.enqueue(Prompt{Seq: s.ledger.Seq + 1, Text: text.Clean(prompt)}, pending{}) })
}

// Queue returns the prompts that wait, in order.
func (s *Session) Queue() ([]Prompt, error) {
	return read(s, func() []Prompt { return slices.Clone(s.ledger.Queue) })
}

// Unqueue takes a prompt out of the queue: the one with this Seq, or with 0
// the first. It returns "" if there is none.
func (s *Session) Unqueue(seq int64) (prompt string, err error) {
	err = s.use(func() error {
		i := slices.IndexFunc(s.ledger.Queue, func(p Prompt) bool { return seq == 0 || p.Seq == seq })
		if i < 0 {
			return nil
		}
		p := s.ledger.Queue[i]
		if err := s.record(Record{Op: OpUnqueue, Prompt: &Prompt{Seq: p.Seq}}); err != nil {
			return err
		}
		prompt = p.Text
		s.takePending(p.Seq).resolve(Outcome{Status: Interrupted, Err: errors.New("the prompt was taken out of the queue")})
		s.emit(Event{Kind: Changed, Text: "queue"})
		return nil
	})
	return prompt, err
}

func (s *Session) takePending(seq int64) pending {
	defer delete(s.pending, seq)
	return s.pending[seq]
}

func (p pending) resolve(o Outcome) {
	if p.outcome != nil {
		p.outcome <- o
	}
}

// dropWaiters tells those who wait on queued prompts that no turn is coming.
func (s *Session) dropWaiters(why error) {
	for seq, p := range s.pending {
		p.resolve(Outcome{Status: Interrupted, Err: why})
		s.pending[seq] = pending{chain: p.chain}
	}
}

func (s *Session) sayPaused() error {
	if n := len(s.ledger.Queue); n > 0 {
		return s.say(Notice, fmt.Sprintf("the queue is paused with %d waiting; it goes on after the next prompt", n))
	}
	return nil
}

// Steer shows text to the model at the running turn's next step. With no such
// step to come, it is an ordinary prompt.
func (s *Session) Steer(steering string) error {
	if err := checkPrompt(steering); err != nil {
		return err
	}
	steered := false
	err := s.use(func() error {
		if steered = s.turn != nil && s.turn.steerable && s.turn.ctx.Err() == nil; !steered {
			return nil
		}
		return s.steer(steering)
	})
	if steered || err != nil {
		return err
	}
	return s.post(Prompt{Text: steering}, pending{})
}

func (s *Session) steer(steering string) error {
	if err := s.record(Record{Op: OpSteer, Text: userMessage(s.agent.Rules, text.Clean(steering)).Content}); err != nil {
		return err
	}
	return s.say(User, steering)
}

var errInterrupted = errors.New("interrupted")

// Interrupt stops the turn and those of the session's children, and returns
// once they have ended. It reports whether there was one.
func (s *Session) Interrupt() (stopped bool, err error) {
	s.mu.Lock()
	err, stopped = s.alive(), s.halt(errInterrupted)
	s.mu.Unlock()
	for _, child := range s.Children() {
		also, _ := child.Interrupt()
		stopped = cmp.Or(stopped, also)
	}
	return stopped, err
}

// halt ends the running turn. It lets go of mu while it waits.
func (s *Session) halt(why error) (was bool) {
	for s.turn != nil {
		was = true
		s.turn.cancel(why)
		if s.await(s.turn); errors.Is(why, errInterrupted) {
			break // a prompt that came meanwhile is the user's next wish
		}
	}
	return was
}

func (s *Session) await(t *turn) {
	s.mu.Unlock()
	defer s.mu.Lock()
	<-t.ended
}
