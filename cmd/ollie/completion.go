package main

import (
	"context"

	"github.com/spf13/cobra"

	"ollie/dbusapi/client"
)

// completing makes a shell completion from a list that the daemon gives.
func completing[T any](a *app, list func(context.Context, *client.Client) client.Reply, word func(T) string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (words []string, _ cobra.ShellCompDirective) {
		if bus, err := a.bus(); err == nil {
			items, _ := client.Value[[]T](list(cmd.Context(), bus))
			for _, item := range items {
				words = append(words, word(item))
			}
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

func typed(method string) func(context.Context, *client.Client) client.Reply {
	return func(ctx context.Context, bus *client.Client) client.Reply { return bus.Sessions(ctx, method) }
}

func itself(word string) string { return word }

func (a *app) completeSessions() cobra.CompletionFunc {
	return completing(a, typed("List"), func(s client.Session) string { return s.ID + "\t" + s.Cwd })
}

// byPosition completes each argument in its own way, and any more with nothing.
func byPosition(each ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(each) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return each[len(args)](cmd, args, prefix)
	}
}

// modelFlags adds --backend and --model, with their completions.
func (a *app) modelFlags(cmd *cobra.Command, backend, model *string) {
	cmd.Flags().StringVarP(backend, "backend", "b", "", "the backend")
	_ = cmd.RegisterFlagCompletionFunc("backend", completing(a, func(ctx context.Context, bus *client.Client) client.Reply {
		return bus.Manager(ctx, "ListBackends")
	}, itself))
	if model == nil {
		return
	}
	cmd.Flags().StringVarP(model, "model", "m", "", "the model")
	_ = cmd.RegisterFlagCompletionFunc("model", completing(a, func(ctx context.Context, bus *client.Client) client.Reply {
		return bus.Sessions(ctx, "ListModels", *backend)
	}, itself))
}
