package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"ollie/dbusapi/client"
	"ollie/runtime/text"
)

func (a *app) list() *cobra.Command {
	return &cobra.Command{
		Use: "ls", Short: "List the sessions", Args: cobra.NoArgs, ValidArgsFunction: byPosition(),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, _ []string) error {
			sessions, err := client.Value[[]client.Session](bus.Sessions(ctx, "List"))
			if err != nil {
				return err
			}
			return a.print(sessions, text.Table("ID\tSTATE\tAGENT\tBACKEND\tMODEL\tDIRECTORY", sessions, func(s client.Session) string {
				return strings.Join([]string{s.ID, s.State, s.Agent, s.Backend, s.Model, s.Cwd}, "\t")
			}))
		}),
	}
}

func (a *app) kill() *cobra.Command {
	return &cobra.Command{
		Use: "kill SESSION...", Short: "End sessions, and save their transcripts", Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeSessions(),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, ids []string) (err error) {
			for _, id := range ids {
				err = errors.Join(err, bus.Manager(ctx, "KillSession", id).Err)
			}
			return err
		}),
	}
}

func (a *app) rename() *cobra.Command {
	return &cobra.Command{
		Use: "rename SESSION NAME", Short: "Give a session a new id", Args: cobra.ExactArgs(2), ValidArgsFunction: byPosition(a.completeSessions()),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
			return bus.Manager(ctx, "RenameSession", args[0], args[1]).Err
		}),
	}
}

func (a *app) send() *cobra.Command {
	return &cobra.Command{
		Use: "send SESSION [PROMPT...]", Short: "Submit a prompt, and do not wait", Args: cobra.MinimumNArgs(1), ValidArgsFunction: byPosition(a.completeSessions()),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
			prompt, err := readPrompt(ctx, args[1:])
			if err != nil {
				return err
			}
			return bus.Manager(ctx, "Submit", args[0], prompt).Err
		}),
	}
}

func (a *app) ctl() *cobra.Command {
	commands := completing(a, typed("ListCommands"), func(c client.Command) string { return c.Name + "\t" + c.Help })
	return &cobra.Command{
		Use: "ctl SESSION COMMAND [ARGUMENT...]", Short: "Run a slash command on a session",
		Example: "  ollie ctl work help\n  ollie ctl work model qwen3:8b\n  ollie ctl work peer add reviewer\n  ollie ctl work ps",
		Args:    cobra.MinimumNArgs(2), ValidArgsFunction: byPosition(a.completeSessions(), commands),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
			return a.printReply("output", bus.Sessions(ctx, "Command", args[0], strings.Join(args[1:], " ")))
		}),
	}
}
