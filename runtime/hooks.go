package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"ollie/runtime/backend"
	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/profile"
	"ollie/runtime/sandbox"
	"ollie/runtime/text"
)

// hookKeys are what a hook is told, beyond the session's id and cwd.
type hookKeys map[string]string

// A verdict is what a hook's commands said.
type verdict struct {
	output   string // the stdout of those that exited with 0
	objected bool   // one exited with 2, and the rest did not run
	reason   string // its stderr
}

// hook runs commands outside the sandbox, without mu. Their PATH is the
// daemon's: the session's may lead into the project, where the agent can write.
func (s *Session) hook(ctx context.Context, cfg *config.Config, name string, commands []string, keys hookKeys) (v verdict) {
	if len(commands) == 0 {
		return v
	}
	keys["session_id"], keys["cwd"] = s.ID(), s.Meta().Cwd
	input, _ := json.Marshal(keys)
	for _, command := range commands {
		stdout, stderr := sandbox.NewOutput(limit.Instructions), sandbox.NewOutput(limit.ToolResult)
		exit := 0
		box, err := s.boxes.Box(ctx, cfg, sandbox.Spec{Session: s.key, Dir: keys["cwd"], Unconfined: true})
		if err == nil {
			limited, cancel := context.WithTimeoutCause(ctx, limit.Hook, fmt.Errorf("it ran for over %s", limit.Hook))
			exit, err = box.Run(limited, sandbox.Command{
				Argv: []string{"/bin/sh", "-c", command}, Env: s.Env(), Stdin: strings.NewReader(string(input) + "\n"), Stdout: stdout, Stderr: stderr,
			})
			cancel()
		}
		complaint := strings.TrimSpace(s.m.Backends.Redact(cfg, stderr.String()))
		switch {
		case ctx.Err() != nil:
			return v
		case err == nil && exit == 0:
			v.output = profile.Join(v.output, s.m.Backends.Redact(cfg, stdout.String()))
		case err == nil && exit == 2:
			v.objected, v.reason = true, complaint
			return v
		default:
			// A notice that cannot be stored means that the turn's next write fails too.
			_ = s.Notice(strings.TrimSpace(fmt.Sprintf("the %s hook failed: %v\n%s", name, cmp.Or(err, fmt.Errorf("exit status %d", exit)), text.Clip(complaint, 1000))))
		}
	}
	return v
}

func (v verdict) why() string { return cmp.Or(v.reason, "it gave no reason") }

func (s *Session) agentSpawn(ctx context.Context, cfg *config.Config, a *agent) string {
	return s.hook(ctx, cfg, "agentSpawn", a.Hooks.AgentSpawn, hookKeys{"agent": s.Meta().Agent, "model": s.Meta().Model}).output
}

func (t *turn) preTurn() error {
	if len(t.rig.Hooks.PreTurn) == 0 {
		return nil
	}
	v := t.hook(t.ctx, t.rig.cfg, "preTurn", t.rig.Hooks.PreTurn, hookKeys{"prompt": t.prompt.Text})
	return t.use(func() error {
		if !v.objected && t.ctx.Err() == nil {
			t.rig.preTurnOutput = v.output
			return nil
		}
		// A prompt that the hook has not passed must not reach the model with the next one.
		return cmp.Or(t.record(Record{Op: OpRetract}), context.Cause(t.ctx), fault.Denied.Wrap(stop{"the preTurn hook blocked the turn: " + v.why()}))
	})
}

// postTurn reports whether the hook gave the turn another prompt.
func (t *turn) postTurn(round int) (bool, error) {
	v := t.hook(t.ctx, t.rig.cfg, "postTurn", t.rig.Hooks.PostTurn, hookKeys{})
	if !v.objected {
		return false, nil
	}
	if round == limit.HookPrompts {
		return false, stopf("the postTurn hook asked to go on %d times in a row, which is the limit", round+1)
	}
	return true, t.use(func() error {
		t.steerable = true
		return t.steer(cmp.Or(v.reason, "Go on."))
	})
}

func (t *turn) preTool(ctx context.Context, name string, args json.RawMessage) error {
	if v := t.hook(ctx, t.rig.cfg, "preTool", t.rig.Hooks.PreTool, hookKeys{"tool": name, "args": string(args)}); v.objected {
		return fault.Denied.Errorf("the preTool hook blocked the call: %s", v.why())
	}
	return context.Cause(ctx)
}

func (t *turn) postTool(ctx context.Context, name string, args json.RawMessage, output string, err error) (string, error) {
	if len(t.rig.Hooks.PostTool) == 0 {
		return output, err
	}
	switch v := t.hook(ctx, t.rig.cfg, "postTool", t.rig.Hooks.PostTool, hookKeys{"tool": name, "args": string(args), "result": resultText(output, err)}); {
	case v.objected:
		return v.reason, nil
	case v.output != "":
		return strings.TrimPrefix(strings.TrimSuffix(output, "\n")+"\n"+v.output, "\n"), err
	}
	return output, err
}

func (t *turn) turnError(err error) {
	t.hook(t.ctx, t.rig.cfg, "turnError", t.rig.Hooks.TurnError, hookKeys{
		"model": t.Meta().Model, "error": err.Error(), "error_type": cmp.Or(backend.TypeOf(err), strings.ToLower(string(fault.KindOf(err)))),
	})
}
