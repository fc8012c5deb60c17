// Package profile reads agent profiles, skills and project instructions, and
// puts the system prompt together from them.
package profile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ollie/runtime/backend"
	"ollie/runtime/config"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/sandbox"
	"ollie/runtime/text"
	"ollie/runtime/volume"
)

// A Profile defines an agent. docs/agents.md describes each field.
type Profile struct {
	Name            string              `yaml:"name"` // what `ollie agent apply` installs it as
	Description     string              `yaml:"description"`
	Prompt          config.Strings      `yaml:"prompt"`
	UserPrompts     config.Strings      `yaml:"userPrompts"`
	SystemPrompt    string              `yaml:"systemPrompt"`
	AutoLoad        config.Strings      `yaml:"autoLoad"`
	AllowTools      *config.Strings     `yaml:"allowTools"` // nil allows every tool
	MCP             config.Strings      `yaml:"mcp"`        // the servers that it may load; * is all
	MaxSteps        int                 `yaml:"maxSteps"`
	MaxCost         float64             `yaml:"maxCost"`
	CompactionModel string              `yaml:"compactionModel"`
	WatchPeers      bool                `yaml:"watchPeers"`
	Hooks           Hooks               `yaml:"hooks"`
	Sandbox         sandbox.Access      `yaml:"sandbox"`
	VFS             *volume.VFS         `yaml:"vfs"`
	Variables       map[string]Variable `yaml:"variables"`
	config.Pair     `yaml:",inline"`
	backend.Params  `yaml:",inline"`

	Warnings []string `yaml:"-"`
	Rules    string   `yaml:"-"` // the text of UserPrompts
	base     string   // of SystemPrompt
	role     string   // of Prompt
}

// Hooks are commands that run outside the sandbox at points in a session's life.
type Hooks struct {
	AgentSpawn  config.Strings `yaml:"agentSpawn"`
	PreTurn     config.Strings `yaml:"preTurn"`
	PreTool     config.Strings `yaml:"preTool"`
	PostTool    config.Strings `yaml:"postTool"`
	PostTurn    config.Strings `yaml:"postTurn"`
	PreCompact  config.Strings `yaml:"preCompact"`
	PostCompact config.Strings `yaml:"postCompact"`
	TurnError   config.Strings `yaml:"turnError"`
}

// A Variable is a value that whoever makes a session binds for it.
type Variable struct {
	Description string `yaml:"description"`
	Required    bool   `yaml:"required"`
	Default     string `yaml:"default"`
}

// Bind returns vars with the profile's defaults, or an error if one that it
// requires is missing.
func (p *Profile) Bind(vars map[string]string) (map[string]string, error) {
	bound := map[string]string{}
	maps.Copy(bound, vars)
	for _, name := range slices.Sorted(maps.Keys(p.Variables)) {
		switch v := p.Variables[name]; {
		case bound[name] != "":
		case v.Default != "":
			bound[name] = v.Default
		case v.Required:
			return nil, fault.Invalid.Errorf("invalid session: this agent needs the variable %s; bind it when you make the session, as with --var %[1]s=VALUE", name)
		}
	}
	return bound, nil
}

// Allows reports whether the agent may use a tool.
func (p *Profile) Allows(tool string) bool {
	return p.AllowTools == nil || slices.Contains(p.AutoLoad, tool) || slices.Contains(*p.AllowTools, tool)
}

// Load reads an agent's profile. tools are the names that it may mention.
func Load(cfg *config.Config, name string, tools []string) (*Profile, error) {
	for _, extension := range extensions {
		if strings.ContainsAny(name, "/\x00") || len(name) > limit.Name {
			break
		}
		file := filepath.Join("agents", name+extension)
		if data, err := ReadFile(cfg.Paths, file); err == nil {
			return parseChosen(cfg, filepath.Join(cfg.Paths.Config, file), data, tools)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fault.Config.Wrap(err)
		}
	}
	return nil, fault.NotFound.Errorf("agent %.200q not found; the agents are %s", name, strings.Join(Names(cfg.Paths), ", "))
}

// confining matches an unknown field that was meant to confine the agent.
// Passing over a misspelt readOnly, subPath or access would give it more than was meant.
var confining = regexp.MustCompile(`" in (vfs|sandbox)`)

// parseChosen is Parse, with a warning for each file that this one hides.
func parseChosen(cfg *config.Config, file string, data []byte, tools []string) (*Profile, error) {
	p, err := Parse(cfg, file, data, tools)
	for _, extension := range extensions[slices.Index(extensions[:], filepath.Ext(file))+1:] {
		hidden := strings.TrimSuffix(file, filepath.Ext(file)) + extension
		if _, missing := os.Stat(hidden); missing == nil && err == nil {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s is used, and not %s; remove one", file, hidden))
		}
	}
	return p, err
}

// Parse reads a profile, and the prompts that it names. The file's name gives
// the format, JSON or YAML, and starts every message.
func Parse(cfg *config.Config, file string, data []byte, tools []string) (*Profile, error) {
	p := &Profile{MaxSteps: limit.Steps}
	decode := config.Decode
	if filepath.Ext(file) == ".json" {
		decode = config.DecodeJSON
	}
	unknown, err := decode(text.Saved(data), p)
	if i := slices.IndexFunc(unknown, confining.MatchString); i >= 0 {
		err = errors.New(unknown[i])
	}
	if err == nil {
		err = p.check(cfg, tools)
	}
	if err == nil {
		err = p.readPrompts(cfg)
	}
	if err != nil {
		return nil, fault.Config.Errorf("%s: %w", file, err)
	}
	for _, warning := range unknown {
		p.Warnings = append(p.Warnings, file+": "+warning)
	}
	return p, nil
}

func (p *Profile) check(cfg *config.Config, tools []string) error {
	for field, names := range map[string][]string{"autoLoad": p.AutoLoad, "allowTools": *cmp.Or(p.AllowTools, &config.Strings{})} {
		for _, name := range names {
			if !slices.Contains(tools, name) {
				return fmt.Errorf("%s: unknown tool %q; did you mean %q?", field, name, text.Nearest(name, tools))
			}
		}
	}
	for field, paths := range map[string][]string{"read": p.Sandbox.Read, "write": p.Sandbox.Write} {
		for i, path := range paths {
			paths[i] = filepath.Clean(cfg.Expand(path))
			if !filepath.IsAbs(paths[i]) || paths[i] == "/" {
				return fmt.Errorf("sandbox.%s: %q must be an absolute path below /, or start with ~", field, path)
			}
		}
	}
	for _, name := range p.MCP {
		if _, ok := cfg.MCP[name]; !ok && name != "*" {
			return fmt.Errorf("mcp: no server %q is declared under mcp in config.yaml", name)
		}
	}
	if _, ok := cfg.Backends[p.Backend]; !ok && p.Backend != "" {
		return fmt.Errorf("backend: %q is not one of %s", p.Backend, strings.Join(cfg.BackendNames(), ", "))
	}
	if p.MaxSteps < 0 || p.MaxCost < 0 {
		return errors.New("maxSteps and maxCost must not be negative; 0 is no limit")
	}
	return cmp.Or(p.Check(), p.VFS.Check(slices.Collect(maps.Keys(p.Variables))))
}

func (p *Profile) readPrompts(cfg *config.Config) (err error) {
	if p.base, err = concatenate(cfg, "systemPrompt", cmp.Or(p.SystemPrompt, "system_prompt.md")); err != nil {
		return err
	}
	if p.role, err = concatenate(cfg, "prompt", p.Prompt...); err != nil {
		return err
	}
	p.Rules, err = concatenate(cfg, "userPrompts", p.UserPrompts...)
	return err
}

// concatenate joins prompt files. A relative path is in prompts/, never in the
// working directory, where a repository could supply it.
func concatenate(cfg *config.Config, field string, paths ...string) (string, error) {
	var parts []string
	for _, path := range paths {
		if path = cfg.Expand(path); !filepath.IsAbs(path) {
			path = filepath.Join(cfg.Paths.Config, "prompts", strings.TrimPrefix(path, "prompts/"))
		}
		var data []byte
		var err error
		if name, ours := strings.CutPrefix(filepath.Clean(path), cfg.Paths.Config+"/"); ours {
			data, err = ReadFile(cfg.Paths, name)
		} else {
			data, err = os.ReadFile(path)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w; create the file, or correct the path", field, err)
		}
		parts = append(parts, text.Saved(data))
	}
	return Join(parts...), nil
}
