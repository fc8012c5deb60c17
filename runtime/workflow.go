package runtime

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/profile"
	"ollie/runtime/sandbox"
	"ollie/runtime/text"
)

// A workflow is a program that pursues a goal, and does all the orchestration.
// While it runs its session is busy, so what peers send waits in the queue. When
// it exits, those reports and its output become one prompt for the session's agent.
type workflow struct {
	name  string
	argv  []string
	agent string // for a session that names none
}

var workflowAgent = regexp.MustCompile(`(?m)^(?:#|//|--)\s*agent:\s*(\S+)`)

// Workflows lists the workflows.
func (m *Manager) Workflows() []string { return profile.List(m.Config.Paths, "workflows") }

// workflow finds a workflow. No name gives the zero value.
func (m *Manager) workflow(name string) (workflow, error) {
	if name == "" {
		return workflow{}, nil
	}
	if names := m.Workflows(); !slices.Contains(names, name) {
		return workflow{}, fault.NotFound.Errorf("workflow %.200q not found; the workflows are %s", name, strings.Join(names, ", "))
	}
	source, err := profile.ReadFile(m.Config.Paths, "workflows/"+name)
	if err != nil {
		return workflow{}, fault.Config.Wrap(err)
	}
	own := filepath.Join(m.Config.Paths.Config, "workflows", name)
	w := workflow{name: name, argv: []string{own}}
	switch info, missing := os.Stat(own); {
	case missing != nil: // built in, and never written out, where an agent might change it
		w.argv = []string{"/bin/sh", "-c", string(source), name}
	case info.Mode()&0o100 == 0:
		return w, fault.Config.Errorf("%s is not executable; run chmod +x on it", own)
	case strings.HasSuffix(strings.SplitN(string(source), "\n", 2)[0], "\r"):
		return w, fault.Config.Errorf("%s has CRLF line ends, so it cannot run; save it with LF", own)
	}
	if match := workflowAgent.FindSubmatch(source[:min(len(source), 4<<10)]); match != nil {
		w.agent = string(match[1])
	}
	return w, nil
}

// Goal returns the latest goal.
func (s *Session) Goal() (string, error) { return read(s, func() string { return s.ledger.Goal }) }

// CheckPursue returns the error that Pursue would for any goal, and starts nothing.
func (s *Session) CheckPursue() error {
	_, err := s.m.workflow(s.Meta().Workflow)
	return cmp.Or(err, s.use(func() error { return s.idle("give it a goal") }))
}

// Pursue starts the session's workflow on a goal. With no workflow the goal is
// a prompt, and never a command. The channel gives the outcome.
func (s *Session) Pursue(goal string, notify bool) (<-chan Outcome, error) {
	w, err := s.m.workflow(s.Meta().Workflow)
	if err := cmp.Or(checkPrompt(goal), err); err != nil {
		return nil, err
	}
	goal = text.Clean(goal)
	with := pending{outcome: make(chan Outcome, 1), quiet: !notify, chain: new(chain)}
	return with.outcome, s.use(func() error {
		if err := s.idle("give it a goal"); err != nil {
			return err
		}
		if err := s.record(Record{Op: OpGoal, Text: goal, Path: w.name}); err != nil {
			return err
		}
		if w.name == "" {
			return s.startTurn(Prompt{Seq: s.ledger.Seq + 1, Text: goal}, with)
		}
		if err := s.say(Notice, "running the workflow "+w.name+" on: "+goal); err != nil {
			return err
		}
		s.start(&turn{pending: with}, func(t *turn) error { return t.pursue(w, goal) })
		return nil
	})
}

func (t *turn) pursue(w workflow, goal string) error {
	started := time.Now()
	output, err := t.runWorkflow(w, goal)
	if t.m.ctx.Err() != nil {
		return err // the next daemon ends its helpers, and says what happened
	}
	t.dismissHelpers(started)
	if err := t.use(func() error {
		if err := cmp.Or(err, context.Cause(t.ctx)); err != nil {
			return cmp.Or(t.releaseReports(), err)
		}
		return t.takeReports(output)
	}); err != nil || t.prompt == nil {
		return err
	}
	return t.respond()
}

// runWorkflow runs w outside the sandbox. Like a hook it has the daemon's PATH,
// and also ollie's own programs, which an activated daemon's may lack.
func (t *turn) runWorkflow(w workflow, goal string) (string, error) {
	cfg, err := t.m.Config.Load()
	if err != nil {
		return "", err
	}
	box, err := t.boxes.Box(t.ctx, cfg, sandbox.Spec{Session: t.key, Dir: t.Meta().Cwd, Unconfined: true})
	if err != nil {
		return "", err
	}
	env := t.Env()
	env["NAMESPACE"], env["PATH"] = cfg.Namespace(), workflowPath(cfg)
	stdout, stderr := sandbox.NewOutput(limit.Prompt), sandbox.NewOutput(limit.ToolResult)
	exit, err := box.Run(t.ctx, sandbox.Command{Argv: w.argv, Env: env, Stdin: strings.NewReader(goal + "\n"), Stdout: stdout, Stderr: stderr})
	if err != nil {
		return "", fmt.Errorf("the workflow %s failed: %w", w.name, err)
	} else if exit != 0 {
		complaint := strings.TrimSpace(text.Clean(t.m.Backends.Redact(cfg, stderr.String())))
		return "", fmt.Errorf("the workflow %s failed with exit status %d: %s", w.name, exit, cmp.Or(complaint, "it gave no reason"))
	}
	return text.Clean(t.m.Backends.Redact(cfg, stdout.String())), nil
}

func workflowPath(cfg *config.Config) string {
	path := cmp.Or(cfg.Env["PATH"], systemPath)
	if self, err := os.Executable(); err == nil {
		path += ":" + filepath.Dir(self)
	}
	return path
}

// dismissHelpers kills the transient children that a workflow made. It cannot do
// that itself when it is stopped.
func (t *turn) dismissHelpers(since time.Time) {
	for _, child := range t.Children() {
		if meta := child.Meta(); meta.Transient && meta.Created.After(since) {
			_, err := t.Link(child.ID(), false) // so that the agent is not offered peer_send
			if err = cmp.Or(child.Kill(), err); err != nil && fault.KindOf(err) != fault.NotFound {
				log.Print(err)
			}
		}
	}
}

// holds reports whether p is a peer's report to the running workflow.
func (l *Ledger) holds(p Prompt) bool { return l.Holding > 0 && p.Seq >= l.Holding && p.From != "" }

func (l *Ledger) reports() (reports []string) {
	for _, p := range l.Queue {
		if l.holds(p) {
			reports = append(reports, p.Text)
		}
	}
	return reports
}

// takeReports, with mu held, makes the chore a turn on the reports and the
// workflow's output, if there is any of either.
func (t *turn) takeReports(output string) error {
	p := Prompt{Seq: t.ledger.Seq + 1, Text: profile.Join(append(t.ledger.reports(), output)...)}
	if p.Text != "" {
		a, err := t.currentAgent()
		if err == nil {
			err = t.record(Record{Op: OpTurn, Prompt: &p, Text: a.Rules})
		}
		if err != nil {
			return cmp.Or(t.releaseReports(), err)
		}
		t.prompt, t.steerable = &p, true
		if err := t.say(User, p.Text); err != nil {
			return err
		}
	}
	return t.endWorkflow()
}

// releaseReports keeps the reports of a workflow that did not finish, as notices:
// in the queue each would start a turn of its own.
func (s *Session) releaseReports() error {
	for _, report := range s.ledger.reports() {
		if err := s.say(Notice, report); err != nil {
			return err
		}
	}
	return s.endWorkflow()
}

func (s *Session) endWorkflow() error {
	defer s.emit(Event{Kind: Changed, Text: "queue"})
	return s.record(Record{Op: OpGoalEnd})
}

// closeWorkflow closes a workflow that a restart cut short.
func (s *Session) closeWorkflow() error {
	if err := s.releaseReports(); err != nil {
		return err
	}
	return s.say(Error, "the workflow was cut short by a restart; give the goal again")
}

func goalCommand(_ context.Context, s *Session, goal string) (string, error) {
	if goal != "" {
		_, err := s.Pursue(goal, true)
		return "", err
	}
	goal, err := s.Goal()
	return cmp.Or(goal, "no goal"), err
}

func workflowCommand(_ context.Context, s *Session, name string) (string, error) {
	if name != "" {
		if name == "none" {
			name = ""
		}
		if _, err := s.m.workflow(name); err != nil {
			return "", err
		}
		if err := s.use(func() error { return s.saveMeta("config", func(meta *Meta) { meta.Workflow = name }) }); err != nil {
			return "", err
		}
	}
	return FormatSettings([]Setting{{"workflow", s.Meta().Workflow}}) + "the workflows are: " + strings.Join(s.m.Workflows(), ", "), nil
}
