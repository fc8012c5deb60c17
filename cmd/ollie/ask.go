package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/godbus/dbus/v5"
	"github.com/spf13/cobra"

	"ollie/cmd/internal/terminal"
	"ollie/dbusapi/client"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

func (a *app) ask() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ask [PROMPT...]",
		Short: "Ask one question, and print the answer",
		Long: "Ask one question, and print only the final answer. What is piped in follows the prompt.\n" +
			"Exits with 0 if the turn ended well, 1 on an error, 2 on bad usage, 3 if a limit or\na hook stopped it, and 130 if it was interrupted.",
		Example:           "  git diff | ollie ask 'review this'\n  ollie ask -w consensus 'Review error handling in loop.go'",
		ValidArgsFunction: byPosition(),
	}
	flags := a.sessionFlags(cmd)
	cmd.Flags().StringArrayVarP(&flags.images, "image", "i", nil, "show the model this image `file`; may be repeated")
	cmd.MarkFlagsMutuallyExclusive("image", "workflow")
	session := cmd.Flags().StringP("session", "s", "", "ask this session, not a new one that is killed afterwards")
	_ = cmd.RegisterFlagCompletionFunc("session", a.completeSessions())
	cmd.RunE = a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
		for _, flag := range []string{"name", "cwd", "backend", "model", "agent", "workflow", "var", "max-cost"} {
			if *session != "" && cmd.Flags().Changed(flag) {
				return exitError{exitUsage, "--" + flag + " is for a new session; change an existing one with `ollie ctl`"}
			}
		}
		return a.askOnce(ctx, bus, flags, *session, args)
	})
	return cmd
}

func (a *app) goal() *cobra.Command {
	return &cobra.Command{
		Use: "goal SESSION [GOAL...]", Short: "Run a session's workflow on a goal, and print the answer",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: byPosition(a.completeSessions()),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
			return a.askOnce(ctx, bus, &sessionFlags{goal: true}, args[0], args[1:])
		}),
	}
}

// readPrompt joins the arguments and what is piped in.
func readPrompt(ctx context.Context, args []string) (string, error) {
	return interruptible(ctx, func() (string, error) {
		var data []byte
		if !isTerminal(os.Stdin) {
			data, _ = io.ReadAll(io.LimitReader(os.Stdin, limit.Prompt+1))
		}
		prompt := strings.Trim(strings.Join(args, " ")+"\n\n"+text.Clean(string(data)), "\n")
		if len(data) > limit.Prompt {
			return "", fmt.Errorf("the input is over the limit of %d MiB for a prompt; name a file instead", limit.Prompt>>20)
		} else if strings.TrimSpace(prompt) == "" {
			return "", exitError{exitUsage, "no prompt; give one as an argument, or pipe it in"}
		}
		return prompt, nil
	})
}

func (a *app) askOnce(ctx context.Context, bus *client.Client, flags *sessionFlags, id string, args []string) error {
	prompt, err := readPrompt(ctx, args)
	if err != nil {
		return err
	}
	ask, err := askAbout(bus, flags.images)
	if err != nil {
		return err
	}
	lasting := context.WithoutCancel(ctx)
	if id == "" {
		flags.quiet = true
		if id, err = flags.createUnseen(ctx, bus, true); err != nil {
			return err
		}
		defer bus.Manager(lasting, "KillSession", id)
	}
	if isTerminal(os.Stderr) {
		if err := askOnTerminal(ctx, bus, id); err != nil {
			return err
		}
	}
	if flags.goal || flags.workflow != "" {
		ask = bus.Pursue
	}
	outcome, err := ask(ctx, id, prompt)
	if ctx.Err() != nil {
		bus.Manager(lasting, "Interrupt", id)
	}
	if err == nil {
		err = a.print(outcome, outcome.Answer)
	}
	if code := map[string]int{"error": exitFailed, "stopped": exitStopped, "interrupted": exitInterrupted}[outcome.Status]; code != 0 {
		return exitError{code, outcome.Error}
	}
	return err
}

// askOnTerminal puts the session's approvals to the person at the terminal.
func askOnTerminal(ctx context.Context, bus *client.Client, id string) error {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return nil //nolint:nilerr // then they come as notifications
	}
	signals, err := bus.Signals(ctx)
	if err != nil {
		return err
	}
	go func() {
		defer tty.Close()
		lines := bufio.NewReader(tty)
		for signal := range signals {
			var session string
			var approval client.Approval
			if signal.Name == client.Sessions+".ApprovalRequested" && dbus.Store(signal.Body, &session, &approval) == nil && session == id {
				if err := answerFrom(ctx, bus, lines, approval); err != nil {
					fmt.Fprintln(os.Stderr, err)
				}
			}
		}
	}()
	return bus.Sessions(ctx, "Watch", id, true).Err
}

func answerFrom(ctx context.Context, bus *client.Client, lines *bufio.Reader, approval client.Approval) error {
	fmt.Fprint(os.Stderr, terminal.Question(approval))
	typed, _ := lines.ReadString('\n')
	return bus.Sessions(ctx, "Answer", approval.ID, terminal.AnswerOf(typed, approval)).Err
}
