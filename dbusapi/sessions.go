package dbusapi

import (
	"context"
	"log"

	"ollie/dbusapi/client"
	"ollie/runtime"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// sessions is org.ollie.Sessions1: all that the fixed interface lacks.
type sessions struct{ server *Server }

// convert makes a list of records from a list of runtime's values.
func convert[From, To any](items []From, f func(From) To) []To {
	records := make([]To, len(items))
	for i, item := range items {
		records[i] = f(item)
	}
	return records
}

func (x sessions) Create(c *call, cwd string, opts options) (string, error) {
	o, notify := runtime.Options{Cwd: cwd}, true
	if err := opts.store(map[string]any{
		"name": &o.Name, "backend": &o.Backend, "model": &o.Model, "agent": &o.Agent, "parent": &o.Parent, "workflow": &o.Workflow,
		"variables": &o.Vars, "env": &o.Env, "notify": &notify, "transient": &o.Transient, "maxCost": &o.MaxCost,
	}); err != nil {
		return "", err
	}
	o.Quiet = !notify
	s, err := x.server.m.Create(o)
	if err != nil {
		return "", err
	}
	if o.Transient {
		context.AfterFunc(c.ctx, func() {
			if err := s.Kill(); err != nil && fault.KindOf(err) == fault.Storage {
				log.Print(err)
			}
		})
	}
	return s.ID(), nil
}

func (x sessions) List() ([]client.Session, error) {
	return convert(x.server.m.Sessions(), func(s *runtime.Session) client.Session {
		meta := s.Meta()
		row := client.Session{
			ID: s.ID(), State: string(s.State()), Cwd: meta.Cwd, Backend: meta.Backend, Model: meta.Model, Agent: meta.Agent, Created: meta.Created.Unix(),
		}
		if parent := s.Parent(); parent != nil {
			row.Parent = parent.ID()
		}
		return row
	}), nil
}

func (sessions) GetStatus(c *call, s *runtime.Session) (map[string]any, error) {
	size, window, _ := s.ContextSize(c.slow()) // 0 where the profile or config is broken, which a turn will explain
	total, last, err := s.Usage()
	if err != nil {
		return nil, err
	}
	queue, err := s.Queue()
	return map[string]any{
		"state": string(s.State()), "contextSize": int64(size), "contextWindow": int64(window), "queued": int64(len(queue)),
		"inputTokens": int64(total.Input), "outputTokens": int64(total.Output), "cachedTokens": int64(total.Cached),
		"requests": int64(total.Requests), "estimated": total.Estimated,
		"cost": total.Cost, "costLast": last.Cost, "costKnown": !total.Unpriced,
	}, err
}

func outcomeOf(o runtime.Outcome) client.Outcome {
	record := client.Outcome{Status: string(o.Status), Answer: o.Answer}
	if o.Err != nil {
		record.Error = o.Err.Error()
	}
	return record
}

func (sessions) Ask(c *call, s *runtime.Session, prompt string, opts options) (status, answer, failure string, err error) {
	var images [][]byte
	if given, ok := opts["images"]; ok {
		if images, ok = given.Value().([][]byte); !ok {
			return "", "", "", fault.Invalid.Errorf("invalid option images: its type must be aay, not %s", given.Signature())
		}
		delete(opts, "images")
	}
	return await(c, opts, func(notify bool) (<-chan runtime.Outcome, error) { return s.AskAbout(prompt, images, notify) })
}

// await starts some work, and replies with its outcome.
func await(c *call, opts options, start func(notify bool) (<-chan runtime.Outcome, error)) (status, answer, failure string, err error) {
	notify := true
	if err := opts.store(map[string]any{"notify": &notify}); err != nil {
		return "", "", "", err
	}
	outcome, err := start(notify)
	if err != nil {
		return "", "", "", err
	}
	select {
	case o := <-outcome:
		record := outcomeOf(o)
		return record.Status, record.Answer, record.Error, nil
	case <-c.slow().Done():
		return "", "", "", c.ctx.Err()
	}
}

func (x sessions) Watch(c *call, s *runtime.Session, watching bool) error {
	x.server.callers.watch(c.ctx, s, watching)
	return nil
}

func (sessions) GetEntries(s *runtime.Session, cursor int64, most int32) ([]client.Entry, int64, error) {
	entries, next, err := s.Entries(cursor, int(most))
	return convert(entries, func(e runtime.Entry) client.Entry {
		return client.Entry{Index: e.Index, Kind: string(e.Kind), Offset: e.Offset, Text: text.Clip(e.Text, 5*limit.Page)}
	}), next, err
}

func (sessions) Locate(s *runtime.Session, index int64) (cursor, found int64, err error) {
	mark, err := s.Locate(index)
	return mark.Cursor(), mark.Index, err
}

func (sessions) Command(c *call, s *runtime.Session, line string) (string, error) {
	return s.Command(c.lasting(), line)
}

func (sessions) ListCommands() ([]client.Command, error) {
	return convert(runtime.Commands(), func(c runtime.Command) client.Command {
		return client.Command{Name: c.Name, Args: c.Args, Help: c.Help}
	}), nil
}

func (sessions) ListQueue(s *runtime.Session) ([]client.Queued, error) {
	queue, err := s.Queue()
	return convert(queue, func(p runtime.Prompt) client.Queued {
		return client.Queued{Seq: p.Seq, Text: text.Head(p.Text, 16<<10)}
	}), err
}

func (sessions) Unqueue(s *runtime.Session, seq int64) (string, error) { return s.Unqueue(seq) }

func (x sessions) ListAgents() ([]client.Agent, error) {
	return convert(x.server.m.Agents(), func(a runtime.AgentInfo) client.Agent {
		return client.Agent{Name: a.Name, Description: a.Description, Problem: a.Problem}
	}), nil
}

func (x sessions) ListModels(c *call, backend string) ([]string, error) {
	return x.server.m.Models(c.slow(), backend)
}

func approvalOf(a runtime.Approval) client.Approval {
	return client.Approval{
		ID: a.ID, Session: a.Session.ID(), Kind: a.Kind, Summary: a.Summary, Command: a.Command, Reason: a.Reason, Lasting: a.Lasting, Expires: a.Expires.Unix(),
	}
}

func (x sessions) ListApprovals() ([]client.Approval, error) {
	return convert(x.server.m.Approvals(), approvalOf), nil
}

func (x sessions) Answer(approval, answer string) error { return x.server.m.Answer(approval, answer) }

func (x sessions) Diagnose(c *call) ([]client.Finding, error) {
	return convert(x.server.m.Diagnose(c.slow()), func(f runtime.Finding) client.Finding { return client.Finding(f) }), nil
}
