package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"ollie/dbusapi/client"
	"ollie/runtime/text"
)

// onSession makes a command whose one argument is a session; by default, the
// newest in this directory.
func (a *app) onSession(name, short string, run func(ctx context.Context, bus *client.Client, id string) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " [SESSION]", Short: short, Long: short + ".\nThe session is by default the newest in this directory.",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: byPosition(a.completeSessions()),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
			id, err := chooseSession(ctx, bus, args)
			if err != nil {
				return err
			}
			return run(ctx, bus, id)
		}),
	}
}

// printReply prints a reply's one string, which under --json has this name.
func (a *app) printReply(name string, reply client.Reply) error {
	value, err := client.Value[string](reply)
	if err != nil {
		return err
	}
	return a.print(map[string]string{name: value}, value)
}

func (a *app) turns() *cobra.Command {
	return a.onSession("turns", "List a session's turns", func(ctx context.Context, bus *client.Client, id string) error {
		turns, err := client.Value[[]client.Turn](bus.Sessions(ctx, "ListTurns", id))
		if err != nil {
			return err
		}
		return a.print(turns, text.Table("TURN\tCHANGED\tPROMPT", turns, func(t client.Turn) string { return fmt.Sprintf("%d\t%d\t%s", t.Number, t.Files, t.Prompt) }))
	})
}

const turnHelp = "the turn's `number`, from ollie turns; by default the last"

func (a *app) diff() *cobra.Command {
	var turn int32
	cmd := a.onSession("diff", "Show what a turn changed in the files", func(ctx context.Context, bus *client.Client, id string) error {
		return a.printReply("diff", bus.Sessions(ctx, "Diff", id, turn))
	})
	cmd.Flags().Int32VarP(&turn, "turn", "t", 0, turnHelp)
	return cmd
}

func (a *app) travel(method, short string) *cobra.Command {
	var chatOnly bool
	cmd := a.onSession(strings.ToLower(method), short, func(ctx context.Context, bus *client.Client, id string) error {
		return a.printReply("report", bus.Sessions(ctx, method, id, !chatOnly))
	})
	cmd.Flags().BoolVar(&chatOnly, "chat", false, "leave the files as they are")
	return cmd
}

func (a *app) undo() *cobra.Command {
	return a.travel("Undo", "Take back the last turn, and its changes to files")
}
func (a *app) redo() *cobra.Command { return a.travel("Redo", "Bring back the turn that was undone") }

func (a *app) fork() *cobra.Command {
	var turn int32
	var name string
	cmd := a.onSession("fork", "Copy a session, as it was after a turn, and print the copy's id", func(ctx context.Context, bus *client.Client, id string) error {
		return a.printReply("id", bus.Sessions(ctx, "Fork", id, turn, name))
	})
	cmd.Flags().Int32VarP(&turn, "turn", "t", 0, turnHelp)
	cmd.Flags().StringVarP(&name, "name", "n", "", "the copy's id")
	return cmd
}

func (a *app) export() *cobra.Command {
	return a.onSession("export", "Print a session as Markdown", func(ctx context.Context, bus *client.Client, id string) error {
		return a.printPages("markdown", func(cursor int64) client.Reply { return bus.Sessions(ctx, "Export", id, cursor) })
	})
}

// printPages prints a text that comes a page at a time. Under --json it is one
// field of this name.
func (a *app) printPages(name string, page func(from int64) client.Reply) error {
	var whole strings.Builder
	for from, text := int64(0), "-"; text != ""; {
		if err := page(from).Store(&text, &from); err != nil {
			return err
		}
		if a.json {
			whole.WriteString(text)
		} else if _, err := os.Stdout.WriteString(shown(text)); err != nil {
			return err
		}
	}
	return a.print(map[string]string{name: whole.String()}, "")
}

func (a *app) search() *cobra.Command {
	return &cobra.Command{
		Use: "search TEXT...", Short: "Find text in live sessions and saved transcripts",
		Long: "Find text, in any case, in live sessions and saved transcripts, newest first.\nExits with 1 if there is none.",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: byPosition(),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
			var hits []client.Hit
			var more bool
			if err := bus.Sessions(ctx, "Search", strings.Join(args, " ")).Store(&hits, &more); err != nil {
				return err
			}
			var lines strings.Builder
			for _, h := range hits {
				fmt.Fprintf(&lines, "%s:%d: %s\n", cmp.Or(h.Session, h.Transcript), h.Line, h.Text)
			}
			err := a.print(hits, lines.String())
			if more {
				fmt.Fprintln(os.Stderr, "ollie: there are more; search for a longer text")
			} else if len(hits) == 0 && err == nil {
				return exitError{code: exitFailed}
			}
			return err
		}),
	}
}
