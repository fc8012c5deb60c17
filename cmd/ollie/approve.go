package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"ollie/dbusapi/client"
	"ollie/runtime/text"
)

func (a *app) completeApprovals() cobra.CompletionFunc {
	return byPosition(completing(a, typed("ListApprovals"), func(q client.Approval) string { return q.ID + "\t" + text.Printable(text.Excerpt(q.Command, 60)) }))
}

func (a *app) approve() *cobra.Command {
	cmd := &cobra.Command{
		Use: "approve [ID]", Short: "Show the commands that wait for approval, and answer",
		Long: "Show each command that waits for approval, or the one with this id, and ask.\nWithout a terminal, list them. --once and --session answer without asking.",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeApprovals(),
	}
	once := cmd.Flags().Bool("once", false, "allow it, this once")
	session := cmd.Flags().Bool("session", false, "allow it for the rest of the session")
	cmd.MarkFlagsMutuallyExclusive("once", "session")
	cmd.RunE = a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
		switch {
		case (*once || *session) && len(args) == 0:
			return exitError{exitUsage, "name the approval; `ollie approve` lists them"}
		case *once || *session:
			return bus.Sessions(ctx, "Answer", args[0], map[bool]string{true: "once", false: "session"}[*once]).Err
		case len(args) > 0 && !interactive() && !a.json:
			return exitError{exitUsage, "nothing was approved, since there is no terminal to ask on; add --once or --session"}
		}
		waiting, err := client.Value[[]client.Approval](bus.Sessions(ctx, "ListApprovals"))
		if err != nil {
			return err
		}
		waiting = slices.DeleteFunc(waiting, func(q client.Approval) bool { return len(args) > 0 && q.ID != args[0] })
		if len(args) > 0 && len(waiting) == 0 {
			return fmt.Errorf("approval %q not found; it was answered or withdrawn", args[0])
		}
		if !interactive() || a.json {
			return a.print(waiting, text.Table("ID\tSESSION\tKIND\tCOMMAND", waiting, func(q client.Approval) string {
				return fmt.Sprintf("%s\t%s\t%s\t%q", q.ID, q.Session, q.Kind, q.Command)
			}))
		}
		return askEach(ctx, bus, waiting)
	})
	return cmd
}

func askEach(ctx context.Context, bus *client.Client, waiting []client.Approval) error {
	if len(waiting) == 0 {
		fmt.Println("Nothing waits for approval.")
	}
	lines := bufio.NewReader(os.Stdin)
	for _, q := range waiting {
		if _, err := interruptible(ctx, func() (string, error) { return "", answerFrom(ctx, bus, lines, q) }); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) deny() *cobra.Command {
	return &cobra.Command{
		Use: "deny ID", Short: "Refuse a command that waits for approval", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeApprovals(),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
			return bus.Sessions(ctx, "Answer", args[0], "deny").Err
		}),
	}
}
