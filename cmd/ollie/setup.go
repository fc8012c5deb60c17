package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"ollie/runtime/backend"
	"ollie/runtime/config"
	"ollie/runtime/text"
)

// A setup gathers settings for the env file. It needs no daemon and no bus.
type setup struct {
	backend, url, model string // from the flags, and then from the answers

	paths    config.Paths
	answers  *bufio.Reader
	settings map[string]string
}

func (a *app) setup() *cobra.Command {
	s := new(setup)
	cmd := &cobra.Command{
		Use: "setup", Short: "Choose a backend and a model, try them, and save them",
		Long: "Choose a backend and a model, try them, and save them in the env file, where an activated daemon finds them.\n" +
			"It asks for what the flags leave open; an empty answer takes the default. Nothing is saved unless the model answers.",
		Args: cobra.NoArgs, ValidArgsFunction: byPosition(),
		RunE: local(func(ctx context.Context, _ []string) error {
			s.paths, s.answers, s.settings = config.UserPaths(), bufio.NewReader(os.Stdin), map[string]string{}
			if err := s.run(ctx); err != nil {
				return fmt.Errorf("%w\nnothing was saved", err)
			}
			file := s.paths.EnvFile()
			return a.print(map[string]string{"backend": s.backend, "model": s.model, "file": file},
				fmt.Sprintf("%s on %s answers. Saved in %s.\nStart a chat with: ollie", s.model, s.backend, file))
		}),
	}
	a.modelFlags(cmd, &s.backend, &s.model)
	cmd.Flags().StringVar(&s.url, "url", "", "the server of a built-in backend")
	return cmd
}

// load returns the user's config with the settings so far laid over it.
func (s *setup) load() (*config.Config, error) {
	environ := os.Environ()
	for name, value := range s.settings {
		environ = append(environ, name+"="+value)
	}
	return config.NewSource(s.paths, environ).Load()
}

func (s *setup) run(ctx context.Context) error {
	cfg, err := s.load()
	if err == nil && s.backend == "" {
		s.backend, err = s.choose(ctx, "Backend", cfg.BackendNames(), cfg.DefaultBackend())
	}
	if err != nil {
		return err
	}
	former, err := cfg.Resolve(config.Pair{Backend: s.backend})
	if err == nil {
		err = s.connect(ctx, cfg.Backends[s.backend])
	}
	if err != nil {
		return err
	}
	if s.backend != cfg.DefaultBackend() {
		former.Model = cfg.Backends[s.backend].Model
	}
	if cfg, err = s.load(); err != nil {
		return err
	}
	pool := backend.NewPool()
	defer pool.Close()
	client := pool.Client(cfg, s.backend)
	if err := s.chooseModel(ctx, client, former.Model); err != nil {
		return err
	}

	fmt.Fprintf(os.Stderr, "Trying %s…\n", text.Printable(s.model))
	if _, err := client.Chat(ctx, backend.Request{Model: s.model, Messages: []backend.Message{{Role: backend.RoleUser, Content: "Say ok."}}}, nil); err != nil {
		return err
	}
	if client.Info(ctx, s.model).NoTools {
		fmt.Fprintln(os.Stderr, "This model cannot call tools: it can chat, but not read or change files.")
	}
	s.settings["OLLIE_BACKEND"], s.settings["OLLIE_MODEL"] = s.backend, s.model
	for _, name := range slices.Sorted(maps.Keys(s.settings)) {
		if exported := os.Getenv(name); exported != "" && exported != s.settings[name] {
			fmt.Fprintf(os.Stderr, "This shell sets %s to something else, which wins in a daemon that has this environment.\n", name)
		}
	}
	return s.paths.SaveEnv(s.settings)
}

// connect settles a built-in backend's URL and key. Both are saved even if they
// came from this shell, whose environment an activated daemon lacks.
func (s *setup) connect(ctx context.Context, b config.Backend) (err error) {
	if !config.IsBuiltin(s.backend) {
		if s.url != "" {
			return fmt.Errorf("config.yaml defines the backend %s; change its URL there", s.backend)
		}
		return nil
	}
	variable := "OLLIE_" + strings.ToUpper(s.backend)
	if s.url == "" {
		if s.url, err = s.ask(ctx, "URL ["+b.URL+"]", false); err != nil {
			return err
		}
	}
	s.settings[variable+"_URL"] = cmp.Or(s.url, b.URL)
	cfg, err := s.load()
	if err != nil {
		return err
	}
	question, key := "API key [none]", ""
	switch moved, has := cfg.Backends[s.backend].URL != b.URL, b.Key != "" || b.KeyCommand != ""; {
	case moved && has:
		key = "none" // the old server's key must not reach the new one
	case has:
		question, key = "API key [the one that is set]", b.Key
	case s.backend == config.Ollama:
		return nil
	}
	typed, err := s.ask(ctx, question, true)
	if key = cmp.Or(typed, key); key != "" {
		s.settings[variable+"_KEY"] = key
	}
	return err
}

func (s *setup) chooseModel(ctx context.Context, client *backend.Client, former string) error {
	if s.model != "" {
		return nil
	}
	models, err := client.Models(ctx)
	if err != nil {
		return err
	}
	if !backend.Listed(models, former) {
		if former, err = client.DefaultModel(ctx); err != nil {
			return err
		}
	}
	s.model, err = s.choose(ctx, "Model", models, former)
	return err
}

// choose takes an option's number, or any name.
func (s *setup) choose(ctx context.Context, what string, options []string, standard string) (string, error) {
	for i, option := range options {
		fmt.Fprintf(os.Stderr, "%3d  %s\n", i+1, text.Printable(option))
	}
	answer, err := s.ask(ctx, what+" ["+standard+"]", false)
	if n, notNumber := strconv.Atoi(answer); notNumber == nil && !slices.Contains(options, answer) {
		if n < 1 || n > len(options) {
			return "", fmt.Errorf("there is no number %d; choose from 1 to %d", n, len(options))
		}
		answer = options[n-1]
	}
	return cmp.Or(answer, standard), err
}

// ask reads a line, which is empty at the end of the input.
func (s *setup) ask(ctx context.Context, question string, secret bool) (string, error) {
	fmt.Fprint(os.Stderr, text.Printable(question), ": ")
	read := func() ([]byte, error) { return s.answers.ReadBytes('\n') }
	stdin := int(os.Stdin.Fd())
	state, notTerminal := term.GetState(stdin)
	if notTerminal == nil && secret {
		defer term.Restore(stdin, state) //nolint:errcheck // an interrupt must not leave the echo off
		read = func() ([]byte, error) { return term.ReadPassword(stdin) }
	}
	if notTerminal != nil || secret {
		defer fmt.Fprintln(os.Stderr)
	}
	return interruptible(ctx, func() (string, error) {
		line, err := read()
		if errors.Is(err, io.EOF) && notTerminal != nil {
			err = nil
		}
		return strings.TrimSpace(text.Saved(line)), err
	})
}
