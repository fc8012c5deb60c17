package fsapi

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"strings"
	"sync"

	"ollie/fsapi/ninep"
	"ollie/runtime"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
)

// A form describes a file that takes a message, which may come in many writes
// and is acted on when the file is closed. A shell's echo loses an error from
// close, so all that can be is checked in the write. After a refused write
// nothing is done.
type form struct {
	about *runtime.Session
	most  int                    // bytes; 0 is limit.Prompt
	shows func() (string, error) // what a read gives before any write

	check func(sofar []byte) error // at each write
	whole func(sofar []byte) error // when the writer seems to have finished
	ended func(sofar []byte) bool  // nothing more can belong to it, so the write acts on it

	// One of these acts on the message:
	take  func(message string) error
	reply func(message string) (reply, error)          // also at a read, which then gives the reply
	each  func(ctx context.Context, line string) error // on each line, as it is written
}

func (t *tree) input(name string, f form) entry {
	mode := fs.FileMode(0o200)
	if f.shows != nil || f.reply != nil {
		mode = 0o600
	}
	return entry{name: name, mode: mode, open: func(int) (*ninep.File, error) {
		in := &input{form: f, t: t, name: name, start: -1}
		in.show = snapshot(func(context.Context) (string, error) {
			if f.shows == nil {
				return "", nil
			}
			return f.shows()
		})
		return &ninep.File{Read: in.read, Write: in.write, Close: in.close}, nil
	}}
}

// An input is an open form.
type input struct {
	form
	t    *tree
	name string
	show func(context.Context, []byte, int64) (int, error)

	mu      sync.Mutex
	message []byte
	draft   *draft // nil until the first write
	sent    bool
	pending reply
	answer  string
	err     error
	told    bool  // a read has failed with err, and later ones give its text
	start   int64 // the offset of the first read after the writes
}

func (in *input) fail(err error) error {
	if in.about != nil {
		return in.t.errors.note(in.about.ID()+"/"+in.name, err)
	}
	return in.t.errors.note(in.name, err)
}

// write takes an empty p as a sign that the writer has closed one descriptor of
// the file, which may be its last.
func (in *input) write(ctx context.Context, p []byte, _ int64) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(p) == 0 {
		if in.draft == nil || in.sent || in.err != nil {
			return nil
		}
		if in.draft.touch(); in.whole != nil {
			return in.whole(in.message)
		}
		return nil
	}
	if in.sent && len(bytes.TrimSpace(p)) == 0 {
		return in.err
	} else if in.sent || in.err != nil {
		return cmp.Or(in.err, fault.Invalid.Errorf("the message was already sent; open the file again"))
	}
	if in.draft == nil {
		in.draft = in.t.drafts.begin(in.about)
	}
	err := in.fail(in.add(ctx, p))
	if in.draft.touch(); err != nil {
		if in.message = nil; in.each == nil {
			in.err = err
			in.draft.end()
		}
	} else if in.ended != nil && in.ended(in.message) {
		defer in.draft.end()
		in.send()
		return in.err
	}
	return err
}

func (in *input) add(ctx context.Context, p []byte) error {
	if most := cmp.Or(in.most, limit.Prompt); len(in.message)+len(p) > most+len("\n") {
		return fault.Limit.Errorf("what is written here is limited to %d KiB", most>>10)
	}
	in.message = append(in.message, p...)
	for in.each != nil {
		first, rest, found := bytes.Cut(in.message, []byte("\n"))
		if !found {
			break
		}
		if in.message = rest; len(bytes.TrimSpace(first)) > 0 {
			if err := in.each(ctx, string(first)); err != nil {
				return err
			}
		}
	}
	if in.each != nil && len(bytes.TrimSpace(in.message)) == 0 {
		in.message = nil
		return nil
	}
	if in.about != nil {
		if err := in.t.alive(in.about); err != nil {
			return err
		}
	}
	if in.check != nil {
		return in.check(in.message)
	}
	return nil
}

// send acts on the message, once. The caller ends the draft.
func (in *input) send() {
	if in.sent || in.err != nil {
		return
	}
	in.sent = true
	in.draft.commit()
	switch message := string(in.message); {
	case in.reply != nil:
		in.pending, in.err = in.reply(message)
	case in.take != nil:
		in.err = in.take(strings.TrimRight(message, "\r\n"))
	case message != "":
		in.err = in.each(context.Background(), message)
	}
	in.message, in.err = nil, in.fail(in.err)
}

func (in *input) read(ctx context.Context, p []byte, offset int64) (int, error) {
	in.mu.Lock()
	if in.draft == nil || in.reply == nil {
		in.mu.Unlock()
		return in.show(ctx, p, offset)
	}
	defer in.mu.Unlock()
	in.send()
	if in.draft.end(); in.pending != nil {
		wait := in.pending
		in.mu.Unlock()
		answer, err := wait(ctx)
		in.mu.Lock()
		if err != nil && ctx.Err() != nil {
			return 0, ctx.Err()
		}
		in.pending, in.answer, in.err = nil, answer, in.fail(err)
	}
	if in.err != nil && !in.told {
		in.told, in.answer = true, in.err.Error()+"\n"
		return 0, in.err
	}
	if in.start < 0 || offset == 0 {
		in.start = offset
	}
	return copyAt(p, in.answer, offset-in.start), nil
}

func (in *input) close(clunked bool) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.draft == nil {
		return nil
	}
	defer in.draft.end()
	if !clunked || in.sent { // half a message is worse than none
		return nil
	}
	told := in.err != nil
	if in.send(); in.err != nil && !told && in.about != nil {
		_ = in.about.Notice(in.name + " was refused: " + in.err.Error()) // for a writer that ignores close
	}
	return in.err
}
