package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"ollie/dbusapi/client"
	"ollie/runtime/config"
	"ollie/runtime/text"
)

// sessionFlags describe a session to make.
type sessionFlags struct {
	images                                     []string // files that go with the prompt
	name, cwd, backend, model, agent, workflow string
	vars                                       []string
	maxCost                                    float64
	quiet                                      bool
	goal                                       bool // what is asked is a goal
}

func (a *app) sessionFlags(cmd *cobra.Command) *sessionFlags {
	f := new(sessionFlags)
	a.modelFlags(cmd, &f.backend, &f.model)
	cmd.Flags().StringVarP(&f.agent, "agent", "a", "", "the agent's profile")
	cmd.Flags().StringVarP(&f.workflow, "workflow", "w", "", "the workflow that takes up its goals, such as consensus")
	cmd.Flags().StringVarP(&f.name, "name", "n", "", "the session's id")
	cmd.Flags().StringVarP(&f.cwd, "cwd", "C", ".", "the working directory")
	cmd.Flags().StringArrayVar(&f.vars, "var", nil, "bind a variable, as name=value")
	cmd.Flags().Float64Var(&f.maxCost, "max-cost", 0, "a spending limit, in dollars")
	cmd.Flags().BoolVar(&f.quiet, "no-notify", false, "raise no notification at the end of a turn")
	_ = cmd.MarkFlagDirname("cwd")
	_ = cmd.RegisterFlagCompletionFunc("workflow", completing(a, typed("ListWorkflows"), itself))
	_ = cmd.RegisterFlagCompletionFunc("agent", completing(a, typed("ListAgents"), func(a client.Agent) string { return a.Name + "\t" + a.Description }))
	return f
}

// create makes the session. It passes this shell's toolchains along, which an
// activated daemon knows nothing of.
func (f *sessionFlags) create(ctx context.Context, bus *client.Client, transient bool) (string, error) {
	cwd, err := filepath.Abs(f.cwd)
	if err != nil {
		return "", err
	}
	for _, pair := range f.vars {
		if !strings.Contains(pair, "=") {
			return "", exitError{exitUsage, "--var takes name=value, not " + pair}
		}
	}
	return client.Value[string](bus.Sessions(ctx, "Create", cwd, client.Options{
		"name": f.name, "backend": f.backend, "model": f.model, "agent": f.agent, "workflow": f.workflow, "maxCost": f.maxCost, "notify": !f.quiet,
		"variables": config.EnvMap(f.vars), "env": config.ToolEnv(config.EnvMap(os.Environ())), "transient": transient,
	}))
}

// createUnseen is create for a command that shows no chat. The warnings that the
// chat starts with, about the profile and the skills, go to stderr.
func (f *sessionFlags) createUnseen(ctx context.Context, bus *client.Client, transient bool) (string, error) {
	id, err := f.create(ctx, bus, transient)
	if err == nil {
		// The session exists, so its id must reach the caller whatever comes of this.
		_, _ = bus.Entries(ctx, id, 0, func(e client.Entry) { fmt.Fprintln(os.Stderr, "ollie:", text.Printable(strings.TrimSpace(e.Text))) })
	}
	return id, err
}

func (a *app) create() *cobra.Command {
	cmd := &cobra.Command{Use: "new [NAME]", Short: "Make a session, and print its id", Args: cobra.MaximumNArgs(1), ValidArgsFunction: byPosition()}
	flags := a.sessionFlags(cmd)
	cmd.RunE = a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
		if len(args) > 0 {
			flags.name = args[0]
		}
		id, err := flags.createUnseen(ctx, bus, false)
		if err != nil {
			return err
		}
		return a.print(map[string]string{"id": id}, id)
	})
	return cmd
}
