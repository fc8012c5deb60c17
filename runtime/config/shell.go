package config

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"ollie/runtime/limit"
)

// AdoptShell gives a daemon that no shell started the toolchains of the user's
// login shell: the variables of ToolEnv, and so never a key. A shell can take
// a second to start, so only the first run waits for it. Later runs begin with
// the last answer, and ask again in the background.
func (s *Source) AdoptShell(ctx context.Context) {
	file, inherited := filepath.Join(s.Paths.State, "toolchains.json"), os.Getenv("PATH")
	adopt := func(env map[string]string) {
		// The daemon starts programs too: key commands, hooks and MCP servers.
		_ = os.Setenv("PATH", joinPaths(inherited, env["PATH"]))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.shell, s.config = ToolEnv(env), nil
	}
	var last map[string]string
	refresh := func() {
		env, err := askShell(ctx, s.Paths.Home)
		if err != nil {
			log.Printf("%v; set PATH in %s", err, s.Paths.EnvFile())
			env = ToolEnv(last)
		}
		if last != nil && maps.Equal(env, last) {
			return
		}
		adopt(env)
		data, _ := json.Marshal(env)
		if err := cmp.Or(os.MkdirAll(s.Paths.State, 0o700), renameio.WriteFile(file, data, 0o600)); err != nil {
			log.Printf("cannot remember the shell's toolchains: %v", err)
		}
	}
	if data, _ := os.ReadFile(file); json.Unmarshal(data, &last) != nil {
		refresh()
		return
	}
	adopt(last)
	go refresh()
}

// askShell runs an interactive login shell, since nvm, pyenv and their like
// set themselves up in the files that only such a shell reads.
func askShell(ctx context.Context, home string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, limit.LoginShell)
	defer cancel()
	const mark = "ollie-environment" // ends whatever the start-up files print
	cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-i", "-l", "-c", "echo "+mark+"; /usr/bin/env -0")
	cmd.Dir, cmd.WaitDelay = home, 100*time.Millisecond
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.Output()
	_, listing, _ := strings.Cut(string(out), mark+"\n")
	if env := ToolEnv(EnvMap(strings.Split(listing, "\x00"))); env["PATH"] != "" {
		return env, nil
	}
	return nil, fmt.Errorf("the login shell %s gave no PATH (%w)", cmd.Path, cmp.Or(ctx.Err(), err, os.ErrNotExist))
}

// overlayShell puts the shell's toolchains over the daemon's own, which nobody
// chose, and those of the env file over both.
func (c *Config) overlayShell(shell, file map[string]string) {
	maps.Copy(c.Env, shell)
	path := joinPaths(file["PATH"], c.Env["PATH"])
	maps.Copy(c.Env, file)
	c.Env["PATH"] = path
}

func joinPaths(lists ...string) string {
	return strings.Join(strings.FieldsFunc(strings.Join(lists, ":"), func(r rune) bool { return r == ':' }), ":")
}
