package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/godbus/dbus/v5"
	"github.com/spf13/cobra"

	"ollie/dbusapi/client"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// readText reads a file that the bus can carry as a string.
func readText(name string) (string, error) {
	f, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit.Prompt+1))
	if len(data) > limit.Prompt {
		err = fmt.Errorf("%s is over the limit of %d MiB", name, limit.Prompt>>20)
	} else if text.Clean(string(data)) != string(data) {
		err = fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", name)
	}
	return text.Saved(data), err
}

// group makes a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

func (a *app) agent() *cobra.Command {
	return group("agent", "List and install agent profiles", &cobra.Command{
		Use: "ls", Short: "List the agents", Args: cobra.NoArgs, ValidArgsFunction: byPosition(),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, _ []string) error {
			agents, err := client.Value[[]client.Agent](bus.Sessions(ctx, "ListAgents"))
			if err != nil {
				return err
			}
			return a.print(agents, text.Table("NAME\tDESCRIPTION", agents, func(a client.Agent) string { return a.Name + "\t" + a.Description + a.Problem }))
		}),
	}, &cobra.Command{
		Use: "apply FILE", Short: "Check a profile, JSON or YAML, and install it", Args: cobra.ExactArgs(1),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
			var name string
			var replaced bool
			var warnings []string
			content, err := readText(args[0])
			if err == nil {
				err = bus.Sessions(ctx, "ApplyAgent", args[0], content).Store(&name, &replaced, &warnings)
			}
			if err != nil {
				return err
			}
			for _, warning := range warnings {
				fmt.Fprintln(os.Stderr, "ollie: warning:", text.Printable(warning))
			}
			verb := map[bool]string{false: "Added", true: "Updated"}[replaced]
			return a.print(map[string]any{"name": name, "replaced": replaced}, fmt.Sprintf("%s agent '%s'", verb, name))
		}),
	})
}

func (a *app) volume() *cobra.Command {
	size := func(bytes int64) string {
		if bytes < 0 {
			return "unlimited"
		}
		return strings.ReplaceAll(strings.ReplaceAll(humanize.IBytes(uint64(bytes)), "i", ""), " ", "") // as config.yaml has them
	}
	return group("volume", "Show the declared volumes", &cobra.Command{
		Use: "ls", Short: "List the volumes, with their use and limits", Args: cobra.NoArgs, ValidArgsFunction: byPosition(),
		RunE: a.onBus(func(ctx context.Context, bus *client.Client, _ []string) error {
			volumes, err := client.Value[[]client.Volume](bus.Sessions(ctx, "ListVolumes"))
			if err != nil {
				return err
			}
			return a.print(volumes, text.Table("NAME\tKIND\tACCESS\tUSED\tLIMIT\tPLACE", volumes, func(v client.Volume) string {
				return strings.Join([]string{v.Name, v.Kind, v.Access, size(v.Used), size(v.Limit), v.Path}, "\t")
			}))
		}),
	})
}

func (a *app) runCode() *cobra.Command {
	cmd := &cobra.Command{
		Use: "run-code FILE [-- ARGUMENT...]", Short: "Run a script in a fresh session's sandbox, with no model",
		Long: "Run a script in a fresh session's sandbox, with no model, and pass on its output and\nexit status. Its #! line, or else its extension, says what runs it.",
		Args: cobra.MinimumNArgs(1),
	}
	flags := a.sessionFlags(cmd)
	cmd.RunE = a.onBus(func(ctx context.Context, bus *client.Client, args []string) error {
		code, err := readText(args[0])
		if err != nil {
			return err
		}
		id, err := flags.createUnseen(ctx, bus, true)
		if err != nil {
			return err
		}
		defer bus.Manager(context.WithoutCancel(ctx), "KillSession", id)
		var exit int32
		err = withPipes(ctx, func(stdio [3]dbus.UnixFD) error {
			return bus.Sessions(ctx, "RunCode", id, args[0], code, args[1:], stdio[0], stdio[1], stdio[2]).Store(&exit)
		})
		if err == nil && exit != 0 {
			return exitError{code: int(exit)}
		}
		return err
	})
	return cmd
}

// withPipes calls run with pipes that lead to this program's standard files.
// The terminal itself is never handed over.
func withPipes(ctx context.Context, run func([3]dbus.UnixFD) error) error {
	inR, inW, err0 := os.Pipe()
	outR, outW, err1 := os.Pipe()
	errR, errW, err2 := os.Pipe()
	if err := errors.Join(err0, err1, err2); err != nil {
		return err
	}
	go func() {
		defer inW.Close()
		if !isTerminal(os.Stdin) {
			_, _ = io.Copy(inW, os.Stdin)
		}
	}()
	var copying sync.WaitGroup
	for from, to := range map[*os.File]*os.File{outR: os.Stdout, errR: os.Stderr} {
		copying.Go(func() {
			_, _ = io.Copy(to, from)
			from.Close()
		})
	}
	err := run([...]dbus.UnixFD{dbus.UnixFD(inR.Fd()), dbus.UnixFD(outW.Fd()), dbus.UnixFD(errW.Fd())})
	inR.Close()
	outW.Close()
	errW.Close()
	if ctx.Err() == nil {
		copying.Wait()
	}
	return err
}
