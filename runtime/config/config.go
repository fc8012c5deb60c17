// Package config reads what the user set: the environment, the env file and
// config.yaml.
package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// File is the form of config.yaml.
type File struct {
	Backends        map[string]Backend   `yaml:"backends"`
	Routes          []Route              `yaml:"routes"`
	Router          Pair                 `yaml:"router"`
	Volumes         map[string]Volume    `yaml:"volumes"`
	MCP             map[string]MCPServer `yaml:"mcp"`
	VolumeDir       string               `yaml:"volume_dir"`
	Notify          bool                 `yaml:"notify"`
	Undo            bool                 `yaml:"undo"`
	Strict          bool                 `yaml:"strict"`
	TCP             string               `yaml:"tcp"`
	StallTimeout    time.Duration        `yaml:"stall_timeout"`
	RetryDelay      time.Duration        `yaml:"retry_delay"`
	ApprovalTimeout time.Duration        `yaml:"approval_timeout"`
	ServerIdle      time.Duration        `yaml:"server_idle"`
}

// A Pair names a model on a backend.
type Pair struct {
	Backend string `yaml:"backend"`
	Model   string `yaml:"model"`
}

// A Route is a pair that Route may choose, with what it is good for.
type Route struct {
	Pair        `yaml:",inline"`
	Description string `yaml:"description"`
}

// A Config is one reading of the user's settings. It never changes.
type Config struct {
	Paths
	File
	// Env is the process's environment over the env file. It holds keys: give
	// other programs PublicEnv.
	Env map[string]string
}

// A Source gives the current Config, so that an edit needs no restart.
type Source struct {
	Paths   Paths
	environ []string

	mu     sync.Mutex
	shell  map[string]string // nil without AdoptShell
	stamps [2]stamp
	config *Config
	err    error
}

type stamp struct{ size, changed int64 }

// NewSource reads settings from paths, under the given environment.
func NewSource(paths Paths, environ []string) *Source {
	return &Source{Paths: paths, environ: environ}
}

// Load returns the current settings. With an error, which names the file and
// the line, it still returns a Config that is good for its paths alone.
func (s *Source) Load() (*Config, error) {
	envFile, yamlFile := s.Paths.EnvFile(), filepath.Join(s.Paths.Config, "config.yaml")
	var now [2]stamp
	for i, name := range [...]string{envFile, yamlFile} {
		if info, err := os.Stat(name); err == nil {
			now[i] = stamp{info.Size(), info.ModTime().UnixNano()}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.config != nil && s.err == nil && now == s.stamps {
		return s.config, nil
	}
	c := &Config{Paths: s.Paths, Env: map[string]string{}, File: File{
		Notify: true, Undo: true, StallTimeout: limit.Stall, RetryDelay: 500 * time.Millisecond, ApprovalTimeout: limit.Approval,
		ServerIdle: limit.ServerIdle,
	}}
	envErr := parseFile(envFile, c.parseEnv)
	toolchains := ToolEnv(c.Env)
	c.overlayEnv(s.environ)
	if s.shell != nil {
		c.overlayShell(s.shell, toolchains)
	}
	s.stamps, s.config, s.err = now, c, errors.Join(envErr, parseFile(yamlFile, c.parseYAML))
	return c, s.err
}

// parseFile gives parse the file's text, which is empty if there is no file.
func parseFile(name string, parse func(string) error) error {
	data, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.Config.Wrap(err)
	}
	if err := parse(text.Saved(data)); err != nil {
		return fault.Config.Errorf("%s: %w", name, err)
	}
	return nil
}

func (c *Config) parseYAML(source string) error {
	unknown, err := Decode(source, &c.File)
	if err != nil {
		return err
	}
	if len(unknown) > 0 {
		return errors.New(unknown[0])
	}
	if c.StallTimeout <= 0 || c.RetryDelay <= 0 || c.ApprovalTimeout <= 0 || c.ServerIdle <= 0 {
		return errors.New("stall_timeout, retry_delay, approval_timeout and server_idle must be above zero, such as 90s")
	}
	return cmp.Or(c.resolveBackends(), c.resolveVolumes(), c.resolveMCP())
}
