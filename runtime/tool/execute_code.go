package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"ollie/runtime/limit"
	"ollie/runtime/sandbox"
)

type step struct {
	Code     string `json:"code,omitempty"`
	Language string `json:"language,omitempty"`
	Tool     string `json:"tool,omitempty" doc:"A tool script, in place of code"`
	Args     any    `json:"args,omitempty"`
}

type stage struct {
	step
	Parallel []step `json:"parallel,omitempty" doc:"Steps that run at once on the same input"`
}

type executeArgs struct {
	Code     string  `json:"code,omitempty"`
	Language string  `json:"language,omitempty" doc:"bash (default), python, javascript, go, perl, ruby, lua or awk"`
	Steps    []stage `json:"steps,omitempty" doc:"A pipeline: each step's output is the next one's stdin"`
	Timeout  float64 `json:"timeout,omitempty" doc:"Seconds, for all steps; default 120"`
}

func executeCode() Tool {
	return define("execute_code", "Run code, or a pipeline of code and tool scripts, in the sandbox.", runSteps)
}

func runSteps(ctx context.Context, h Host, a executeArgs) (string, error) {
	stages, err := a.stages(h)
	if err != nil {
		return "", err
	}
	box, err := h.Box(ctx, None)
	if err != nil {
		return "", err
	}
	p := pipeline{h: h, box: box, deadline: time.Now().Add(timeout(a.Timeout))}
	if len(stages) == 1 && len(stages[0]) == 1 {
		return report(p.run(ctx, stages[0][0], nil, nil))
	}
	shown := box.SavedOutput()
	defer shown.Close(0)
	var data []byte
	for i, group := range stages {
		var detached int
		if data, detached, err = p.runGroup(ctx, group, data, shown); err != nil {
			err = fmt.Errorf("step %d: %w", i+1, err)
		} else if detached != 0 {
			err = fmt.Errorf("step %d was detached as pid %d, so the pipeline stopped", i+1, detached)
		}
		if err != nil {
			break
		}
	}
	_, _ = shown.Write(data)
	return shown.String(), err
}

// stages checks every step before any runs.
func (a executeArgs) stages(h Host) ([][]step, error) {
	if (a.Code == "") == (len(a.Steps) == 0) {
		return nil, errors.New("give either code or steps")
	}
	if a.Code != "" {
		a.Steps = []stage{{step: step{Code: a.Code, Language: a.Language}}}
	}
	var stages [][]step
	for i, s := range a.Steps {
		group := s.Parallel
		if len(group) == 0 || s.Code+s.Tool != "" {
			group = append(group, s.step)
		}
		if len(group) > limit.Processes {
			return nil, fmt.Errorf("step %d: at most %d steps run at once", i+1, limit.Processes)
		}
		for _, member := range group {
			if err := member.check(h); err != nil {
				return nil, fmt.Errorf("step %d: %w", i+1, err)
			}
		}
		stages = append(stages, group)
	}
	return stages, nil
}

func (s step) language() (language, bool) {
	l, ok := languages()[cmp.Or(strings.ToLower(s.Language), "bash")]
	return l, ok
}

func (s step) check(h Host) error {
	switch _, known := s.language(); {
	case (s.Code == "") == (s.Tool == ""):
		return errors.New("a step has either code or a tool")
	case s.Tool == "execute_code":
		return errors.New("execute_code cannot be its own step")
	case s.Tool != "":
		_, err := h.Find(s.Tool)
		return err
	case h.Strict():
		return errStrict
	case !known:
		return fmt.Errorf("unknown language %q; the languages are %s", s.Language, strings.Join(slices.Sorted(maps.Keys(languages())), ", "))
	}
	return nil
}

type pipeline struct {
	h        Host
	box      *sandbox.Box
	deadline time.Time
}

// runGroup runs steps at once, and joins their outputs in the order given.
func (p pipeline) runGroup(ctx context.Context, group []step, input []byte, stderr io.Writer) (output []byte, detached int, err error) {
	outputs, exits, errs := make([]pipeBuffer, len(group)), make([]Exit, len(group)), make([]error, len(group))
	var running sync.WaitGroup
	for i, s := range group {
		running.Go(func() { exits[i], errs[i] = p.run(ctx, s, bytes.NewReader(input), &outputs[i]) })
	}
	running.Wait()
	for i, exit := range exits {
		if exit.Detached != 0 {
			detached = exit.Detached
			continue
		}
		_, _ = io.WriteString(stderr, exit.Output)
		if _, errs[i] = report(exit, errs[i]); outputs[i].full {
			errs[i] = fmt.Errorf("its output passed the limit of %d MiB; write it to a file instead", limit.PipedOutput>>20)
		}
		if len(output) > 0 && output[len(output)-1] != '\n' {
			output = append(output, '\n')
		}
		output = append(output, outputs[i].data...)
	}
	return output, detached, errors.Join(errs...)
}

func (p pipeline) run(ctx context.Context, s step, stdin io.Reader, stdout io.Writer) (Exit, error) {
	job := Job{Box: p.box, Label: s.Code, Stdin: stdin, Stdout: stdout, Timeout: time.Until(p.deadline).Round(10 * time.Millisecond)}
	if s.Tool == "" {
		l, _ := s.language()
		argv, cleanUp, err := l.argv(p.box, s.Code)
		if err != nil {
			return Exit{}, err
		}
		defer cleanUp()
		job.Argv = argv
		return p.h.Exec(ctx, job)
	}
	t, err := p.h.Find(s.Tool)
	if err != nil {
		return Exit{}, err
	}
	if t.script != "" {
		return p.h.Exec(ctx, scriptJob(ctx, job, t, s.Args))
	}
	args, _ := json.Marshal(s.Args)
	result, err := p.h.Call(ctx, s.Tool, args)
	if stdout == nil {
		return Exit{Output: result}, err
	}
	_, _ = io.WriteString(stdout, result)
	return Exit{}, err
}

// A pipeBuffer holds one step's output for the next.
type pipeBuffer struct {
	data []byte
	full bool
}

func (b *pipeBuffer) Write(p []byte) (int, error) {
	if b.full = len(b.data)+len(p) > limit.PipedOutput; b.full {
		return 0, io.ErrShortWrite
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
