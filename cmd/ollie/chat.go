package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ollie/cmd/internal/terminal"
	"ollie/dbusapi/client"
	"ollie/runtime/config"
)

func (a *app) chat() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ollie",
		Short: "Talk to AI agents that live on the session bus",
		Long:  "With no command, ollie starts a session in the current directory and chats with it.\nWithout a terminal it reads one prompt, as `ollie ask` does.",
	}
	flags := a.sessionFlags(cmd)
	cmd.RunE = a.onBus(func(ctx context.Context, bus *client.Client, _ []string) error {
		if !interactive() {
			return a.askOnce(ctx, bus, flags, "", nil)
		}
		id, err := flags.create(ctx, bus, false)
		if err != nil {
			return err
		}
		return converse(ctx, bus, id, flags.name == "")
	})
	return cmd
}

func interactive() bool { return isTerminal(os.Stdin) && isTerminal(os.Stdout) }

// converse chats with a session. With disposable set, one that was never used is killed afterwards.
func converse(ctx context.Context, bus *client.Client, id string, disposable bool) error {
	now, err := terminal.Chat(ctx, bus, id, filepath.Join(config.UserPaths().State, "history"))
	if now == "" || err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if last, err := client.Value[string](bus.Manager(ctx, "GetPreviousPrompt", now)); disposable && now == id && last == "" && err == nil {
		return bus.Manager(ctx, "KillSession", now).Err
	}
	fmt.Println("The session goes on. To come back: ollie attach", now)
	return nil
}

func (a *app) attach() *cobra.Command {
	return &cobra.Command{
		Use:   "attach [SESSION]",
		Short: "Chat with a session; by default, the newest in this directory",
		Long:  "Chat with a session; by default, the newest in this directory.\nWithout a terminal, print its chat so far, or with --json its entries.",
		Args:  cobra.MaximumNArgs(1), ValidArgsFunction: byPosition(a.completeSessions()),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
			id, err := chooseSession(ctx, bus, args)
			if err != nil {
				return err
			}
			if interactive() && !a.json {
				return converse(ctx, bus, id, false)
			}
			return a.printChat(ctx, bus, id)
		}),
	}
}

func chooseSession(ctx context.Context, bus *client.Client, args []string) (id string, err error) {
	if len(args) > 0 {
		return args[0], nil
	}
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	sessions, err := client.Value[[]client.Session](bus.Sessions(ctx, "List"))
	for _, s := range sessions {
		// An editor's completions make a copilot session, which is a last resort.
		if s.Cwd == here && s.Parent == "" && (s.Agent != "copilot" || id == "") {
			id = s.ID
		}
	}
	if id == "" && err == nil {
		err = fmt.Errorf("no session works in %s; name one from `ollie ls`", here)
	}
	return id, err
}

func (a *app) printChat(ctx context.Context, bus *client.Client, id string) error {
	if a.json {
		_, err := bus.Entries(ctx, id, 0, func(e client.Entry) { _ = a.print(e, "") })
		return err
	}
	return a.printPages("chat", func(offset int64) client.Reply { return bus.Manager(ctx, "GetChat", id, offset) })
}
