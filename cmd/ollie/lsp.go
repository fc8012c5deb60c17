package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"ollie/cmd/internal/lsp"
	"ollie/dbusapi/client"
)

func (a *app) lsp() *cobra.Command {
	cmd := &cobra.Command{Use: "lsp", Short: "Serve completions to an editor, as a language server", Args: cobra.NoArgs, ValidArgsFunction: byPosition()}
	cmd.Flags().Bool("stdio", true, "talk on stdin and stdout, as it always does; some editors pass this")
	cmd.RunE = a.onBus(func(ctx context.Context, bus *client.Client, _ []string) error {
		cwd, err := os.Getwd()
		if err != nil {
			return err
		}
		return lsp.Serve(ctx, bus, cwd, os.Stdin, os.Stdout)
	})
	return cmd
}
