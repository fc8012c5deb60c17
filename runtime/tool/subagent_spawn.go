package tool

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"ollie/runtime/limit"
	"ollie/runtime/text"
)

type task struct {
	Prompt string `json:"prompt" doc:"The whole task, and what to report"`
	Agent  string `json:"agent,omitempty" doc:"Such as explorer, which only reads; default: default"`
}

type spawnArgs struct {
	Tasks []task `json:"tasks"`
}

func subagentSpawn() Tool {
	return define("subagent_spawn", "Give tasks to subagents that work at the same time. Returns their answers.", spawn).prompting(
		"A subagent shares your files but sees none of this conversation, so give it every fact it needs. Never let two edit the same file.")
}

func spawn(ctx context.Context, h Host, a spawnArgs) (string, error) {
	if len(a.Tasks) == 0 || len(a.Tasks) > limit.Subagents {
		return "", fmt.Errorf("give from 1 to %d tasks", limit.Subagents)
	}
	reports, errs := make([]string, len(a.Tasks)), make([]error, len(a.Tasks))
	var running sync.WaitGroup
	for i, t := range a.Tasks {
		running.Go(func() {
			answer, err := h.Spawn(ctx, t.Agent, t.Prompt)
			if err != nil {
				errs[i] = fmt.Errorf("task %d: %w", i+1, err)
			}
			if answer != "" {
				reports[i] = fmt.Sprintf("## Task %d\n%s\n\n", i+1, text.Clip(strings.TrimSpace(answer), (limit.ToolResult-2048)/len(a.Tasks)))
			}
		})
	}
	running.Wait()
	return strings.Join(reports, ""), errors.Join(errs...)
}
