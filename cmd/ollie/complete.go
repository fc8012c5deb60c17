package main

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ollie/dbusapi/client"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

func (a *app) complete() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "complete",
		Short:   "Print the code that follows what is piped in",
		Long:    "Read the text before the cursor from stdin, and print exactly the text to insert.",
		Example: "  head -n 40 main.go | ollie complete --file main.go --suffix \"$(tail -n +41 main.go)\"",
		Args:    cobra.NoArgs, ValidArgsFunction: byPosition(),
	}
	var backend, model string
	a.modelFlags(cmd, &backend, &model)
	file := cmd.Flags().StringP("file", "f", "", "the file's name, from the working directory")
	suffix := cmd.Flags().String("suffix", "", "the text after the cursor")
	extra := cmd.Flags().String("context", "", "anything else that the model should see")
	cwd := cmd.Flags().StringP("cwd", "C", ".", "the working directory")
	_ = cmd.MarkFlagDirname("cwd")
	cmd.RunE = a.onBus(func(ctx context.Context, bus *client.Client, _ []string) error {
		if isTerminal(os.Stdin) {
			return exitError{exitUsage, "pipe in the text before the cursor"}
		}
		dir, err := filepath.Abs(*cwd)
		if err != nil {
			return err
		}
		prefix, err := readEnd(ctx, os.Stdin, limit.EditorWindow)
		if err != nil {
			return err
		}
		completion, err := client.Value[string](bus.Sessions(ctx, "Complete", text.Clean(dir), text.Clean(*file), text.Clean(prefix), text.Clean(*suffix),
			client.Options{"context": text.Clean(*extra), "backend": text.Clean(backend), "model": text.Clean(model)}))
		if err != nil {
			return err
		}
		if a.json || isTerminal(os.Stdout) {
			return a.print(map[string]string{"completion": completion}, completion)
		}
		_, err = os.Stdout.WriteString(completion)
		return err
	})
	return cmd
}

// readEnd returns the last n bytes of a stream of any length.
func readEnd(ctx context.Context, r io.Reader, n int) (string, error) {
	return interruptible(ctx, func() (kept string, _ error) {
		for {
			data, err := io.ReadAll(io.LimitReader(r, 1<<20))
			if kept = text.Tail(kept+string(data), n); err != nil || len(data) == 0 {
				return kept, err
			}
		}
	})
}
