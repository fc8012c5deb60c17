package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"ollie/cmd/internal/acp"
	"ollie/dbusapi/client"
	"ollie/runtime/config"
)

func (a *app) acp() *cobra.Command {
	cmd := &cobra.Command{Use: "acp", Short: "Serve sessions to an editor, by the Agent Client Protocol", Args: cobra.NoArgs, ValidArgsFunction: byPosition()}
	var backend, model string
	a.modelFlags(cmd, &backend, &model)
	agent := cmd.Flags().StringP("agent", "a", "", "the profile of new sessions")
	cmd.RunE = a.onBus(func(ctx context.Context, bus *client.Client, _ []string) error {
		options := client.Options{"backend": backend, "model": model, "agent": *agent, "env": config.ToolEnv(config.EnvMap(os.Environ()))}
		return acp.Serve(ctx, bus, options, os.Stdin, os.Stdout)
	})
	return cmd
}
