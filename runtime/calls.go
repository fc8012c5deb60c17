package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"

	"ollie/runtime/backend"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// sideBySide is how many calls that only read may run at once.
const sideBySide = 16

// runCalls runs a round of tool calls. Neighbours that only read run side by
// side, but the chat and the history take every call and result in order.
func (t *turn) runCalls(calls []backend.ToolCall) ([]backend.Message, error) {
	var running sync.WaitGroup
	defer running.Wait()
	var results []backend.Message
	var started []chan backend.Message
	reads := func(i int) bool { return i < len(calls) && t.rig.tools[calls[i].Name].Reads }
	for i, call := range calls {
		if t.ctx.Err() != nil {
			break
		}
		if err := t.announce(call); err != nil {
			return nil, err
		}
		for next := len(started); next == i || reads(i) && reads(next) && next < i+sideBySide; next++ {
			result := make(chan backend.Message, 1)
			started = append(started, result)
			running.Go(func() { result <- t.result(calls[next]) })
		}
		result := <-started[i]
		if err := t.settle(result); err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, context.Cause(t.ctx)
}

func (t *turn) announce(call backend.ToolCall) error {
	return t.use(func() error {
		if err := t.say(Call, fmt.Sprintf("%s(%s)", call.Name, call.Arguments)); err != nil {
			return err
		}
		t.setState(calling(call.Name))
		return nil
	})
}

func (t *turn) settle(result backend.Message) error {
	kind := Result
	if result.Failed {
		kind = Failure
	}
	return t.use(func() error {
		if err := t.record(Record{Op: OpMessage, Message: &result}); err != nil {
			return err
		}
		return t.say(kind, result.Content)
	})
}

// result runs one call. Whatever happens, the model gets text that is valid,
// bounded, free of keys and not empty.
func (t *turn) result(call backend.ToolCall) backend.Message {
	var output string
	var err error
	var shown gallery
	if call.Broken == "" {
		output, err = t.Call(context.WithValue(t.ctx, galleryKey{}, &shown), call.Name, call.Arguments)
	} else {
		err = fmt.Errorf("not run: the arguments were cut off or are not a JSON object: %s", text.Excerpt(call.Broken, 200))
	}
	return backend.Message{
		Role: backend.RoleTool, ToolCallID: call.ID, Failed: err != nil, Images: shown.images,
		Content: text.Clip(text.Clean(t.m.Backends.Redact(t.rig.cfg, resultText(output, err))), limit.ToolResult),
	}
}

func resultText(output string, err error) string {
	if strings.TrimSpace(output) == "" {
		output = ""
	}
	if err == nil {
		return cmp.Or(output, "(no output)")
	}
	if output != "" && !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	return output + "error: " + err.Error()
}

// Call implements tool.Host.
func (t *turn) Call(ctx context.Context, name string, args json.RawMessage) (output string, err error) {
	defer func() {
		if bug := recover(); bug != nil {
			err = fmt.Errorf("a bug in ollie ended the call: %v", bug)
		}
	}()
	found, err := t.Find(name)
	if err == nil {
		err = t.preTool(ctx, name, args)
	}
	if err != nil {
		return "", err
	}
	running, done := context.WithCancel(ctx)
	defer done()
	if !found.Reads {
		w := new(window)
		defer w.close()
		running = context.WithValue(running, windowKey{}, w)
	}
	output, err = found.Run(running, t, args)
	return t.postTool(ctx, name, args, output, err)
}

// repeats notices a turn that goes round in circles.
type repeats struct {
	seed  maphash.Seed
	seen  map[uint64]bool
	stale int
}

// check counts the rounds in a row that held nothing new. A call is new if its
// result is, so polling goes on, but failing in other words is not progress.
func (r *repeats) check(calls []backend.ToolCall, results []backend.Message) error {
	if r.seen == nil {
		r.seed, r.seen = maphash.MakeSeed(), map[uint64]bool{}
	}
	r.stale++
	for i, call := range calls {
		round := [...]string{call.Name, string(call.Arguments), results[i].Content}
		for _, image := range results[i].Images {
			round[2] += string(image.Data)
		}
		if results[i].Failed {
			round[2] = ""
		}
		if hash := maphash.Comparable(r.seed, round); !r.seen[hash] {
			r.seen[hash], r.stale = true, 0
		}
	}
	if r.stale >= limit.StaleRounds {
		return stopf("the model repeated the same %s call %d times and got nothing new", calls[0].Name, r.stale)
	}
	return nil
}
