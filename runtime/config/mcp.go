package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"time"
)

// An MCPServer is a program or a URL that offers tools by the Model Context Protocol.
type MCPServer struct {
	Description string            `yaml:"description"`
	Command     string            `yaml:"command"`
	Args        []string          `yaml:"args"`
	Env         map[string]string `yaml:"env"`
	URL         string            `yaml:"url"`
	Headers     map[string]string `yaml:"headers"`
	Trusted     Strings           `yaml:"trusted"` // tools that need no approval; * is all
	Timeout     time.Duration     `yaml:"timeout"`

	Expanded map[string]string `yaml:"-"` // the variables that went into it
	Unset    string            `yaml:"-"` // one that has no value, which keeps only this server from starting
}

// Check says what is wrong with a server, if anything.
func (s MCPServer) Check() error {
	switch u, err := url.Parse(s.URL); {
	case (s.Command == "") == (s.URL == ""):
		return errors.New("give either a command or a url")
	case s.URL != "" && s.Unset == "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		return errors.New("the url must start with http:// or https://")
	case s.URL != "" && len(s.Args)+len(s.Env) > 0, s.Command != "" && len(s.Headers) > 0:
		return errors.New("args and env go with a command, and headers with a url")
	case s.Timeout < 0:
		return errors.New("timeout must be above zero, such as 90s")
	}
	return nil
}

// resolveMCP checks the servers, and expands ~ and ${NAME} in them. A bare $ stays,
// since passwords and shell scripts have those.
func (c *Config) resolveMCP() error {
	for name, s := range c.MCP {
		if !regexp.MustCompile(`^[\w-]{1,32}$`).MatchString(name) {
			return fmt.Errorf("mcp: the name %.40q must be up to 32 letters, digits, _ and -", name)
		}
		variable := regexp.MustCompile(`\$\{\w+\}`)
		s.Expanded = map[string]string{}
		expand := func(value string) string {
			return variable.ReplaceAllStringFunc(c.Tilde(value), func(v string) string {
				key := v[2 : len(v)-1]
				set, ok := c.Env[key]
				if !ok {
					s.Unset = max(s.Unset, key) // the same one at every reading
					return v
				}
				s.Expanded[key] = set
				return set
			})
		}
		s.Command, s.URL = expand(s.Command), expand(s.URL)
		for i, arg := range s.Args {
			s.Args[i] = expand(arg)
		}
		for _, values := range []map[string]string{s.Env, s.Headers} {
			for key, value := range values {
				values[key] = expand(value)
			}
		}
		if err := s.Check(); err != nil {
			return fmt.Errorf("mcp.%s: %w", name, err)
		}
		c.MCP[name] = s
	}
	return nil
}
