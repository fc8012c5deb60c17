package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ollie/runtime/config"
	"ollie/runtime/profile/defaults"
)

func (a *app) installData() *cobra.Command {
	return &cobra.Command{
		Use: "install-data", Short: "Copy the built-in agents and prompts to the config directory, for editing",
		Long: "Copy the built-in agents and prompts to the config directory, for editing.\nA file that is already there is never overwritten.",
		Args: cobra.NoArgs, ValidArgsFunction: byPosition(),
		RunE: local(func(context.Context, []string) error {
			dir := config.UserPaths().Config
			copied, kept := 0, 0
			err := fs.WalkDir(defaults.Files, ".", func(name string, d fs.DirEntry, err error) error {
				if err != nil || d.IsDir() {
					return errors.Join(err, os.MkdirAll(filepath.Join(dir, name), 0o700))
				}
				if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
					kept++
					return nil
				}
				data, _ := defaults.Files.ReadFile(name)
				mode := fs.FileMode(0o600)
				if bytes.HasPrefix(data, []byte("#!")) {
					mode = 0o700
				}
				copied++
				return os.WriteFile(filepath.Join(dir, name), data, mode)
			})
			if err != nil {
				return err
			}
			return a.print(map[string]int{"copied": copied, "kept": kept}, fmt.Sprintf("copied %d files to %s, and kept %d that were there", copied, dir, kept))
		}),
	}
}
