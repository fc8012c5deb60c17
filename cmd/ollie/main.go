// Command ollie is the daemon's command line.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"ollie/dbusapi/client"
	"ollie/runtime/text"
)

// version is set by the Makefile.
var version = "unreleased"

// The exit codes, beside 0.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitStopped     = 3 // a limit or a hook ended the turn
	exitInterrupted = 130
)

// An exitError ends the program with a code. It may have nothing to say.
type exitError struct {
	code    int
	message string
}

func (e exitError) Error() string { return e.message }

// An app is what the commands share.
type app struct {
	json bool
	bus  func() (*client.Client, error)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	a := &app{bus: sync.OnceValues(client.Dial)}
	err := a.root().ExecuteContext(ctx)
	if stop(); err == nil {
		return
	}
	// What a command returns is an exitError, so any other error is cobra's.
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitUsage, err.Error() + "; see `ollie --help`"}
	}
	if exit.message != "" {
		fmt.Fprintln(os.Stderr, "ollie:", text.Printable(exit.message))
	}
	os.Exit(exit.code)
}

func (a *app) root() *cobra.Command {
	root := a.chat()
	root.SilenceErrors, root.SilenceUsage, root.Version = true, true, version
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	root.AddCommand(a.ask(), a.attach(), a.create(), a.list(), a.kill(), a.rename(), a.ctl(), a.send(), a.goal())
	root.AddCommand(a.approve(), a.deny(), a.generate(), a.route(), a.setup(), a.doctor(), a.installData())
	root.AddCommand(a.complete(), a.lsp(), a.acp())
	root.AddCommand(a.agent(), a.runCode(), a.volume())
	root.AddCommand(a.turns(), a.diff(), a.undo(), a.redo(), a.fork(), a.search(), a.export())
	return root
}

// local makes a command's RunE.
func local(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd.Context(), args)
		switch _, ok := errors.AsType[exitError](err); {
		case err == nil || ok:
			return err
		case cmd.Context().Err() != nil:
			return exitError{exitInterrupted, "interrupted"}
		}
		return exitError{exitFailed, err.Error()}
	}
}

// onBus makes the RunE of a command that talks to the daemon.
func (a *app) onBus(run func(ctx context.Context, bus *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return local(func(ctx context.Context, args []string) error {
		bus, err := a.bus()
		if err != nil {
			return err
		}
		for i, arg := range args {
			args[i] = text.Clean(arg)
		}
		return run(ctx, bus, args)
	})
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// shown returns s as it goes to stdout: a terminal gets no control characters,
// and a pipe gets it exactly.
func shown(s string) string {
	if isTerminal(os.Stdout) {
		return text.Printable(s)
	}
	return s
}

// print writes value under --json, and otherwise plain, as a line or lines.
func (a *app) print(value any, plain string) error {
	if a.json {
		out := json.NewEncoder(os.Stdout)
		out.SetEscapeHTML(false)
		return out.Encode(value)
	}
	if plain == "" {
		return nil
	}
	if plain[len(plain)-1] != '\n' {
		plain += "\n"
	}
	_, err := os.Stdout.WriteString(shown(plain))
	return err
}

// interruptible waits for a read that cannot be cancelled, or until ctx ends.
func interruptible(ctx context.Context, read func() (string, error)) (string, error) {
	var value string
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		return value, err
	}
}
