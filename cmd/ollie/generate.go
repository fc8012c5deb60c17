package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"ollie/dbusapi/client"
)

func (a *app) generate() *cobra.Command {
	cmd := &cobra.Command{Use: "generate [PROMPT...]", Short: "Ask a model once, with no session and no tools", ValidArgsFunction: byPosition()}
	var backend, model string
	a.modelFlags(cmd, &backend, &model)
	system := cmd.Flags().String("system", "", "the system prompt")
	cmd.RunE = a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
		prompt, err := readPrompt(ctx, args)
		if err != nil {
			return err
		}
		return a.printReply("answer", bus.Manager(ctx, "Generate", prompt, *system, backend, model))
	})
	return cmd
}

func (a *app) route() *cobra.Command {
	cmd := &cobra.Command{Use: "route [TASK...]", Short: "Choose a backend and a model for a task", ValidArgsFunction: byPosition()}
	var backend string
	a.modelFlags(cmd, &backend, nil)
	cmd.RunE = a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
		task, err := readPrompt(ctx, args)
		if err != nil {
			return err
		}
		choice, err := client.Value[string](bus.Manager(ctx, "Route", task, backend))
		if err != nil {
			return err
		}
		chosen, model, _ := strings.Cut(strings.TrimPrefix(choice, "backend="), " model=")
		return a.print(map[string]string{"backend": chosen, "model": model}, choice)
	})
	return cmd
}
