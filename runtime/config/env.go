package config

import (
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/joho/godotenv"
)

var (
	envLine    = regexp.MustCompile(`^\s*(#|$|(export\s+)?[A-Za-z_]\w*\s*=)`)
	secretName = regexp.MustCompile(`^OLLIE_.*(KEY|TOKEN|SECRET|PASSWORD|_URL)$|_API_KEY$|^ANTHROPIC_AUTH_TOKEN$`)
)

// parseEnv reads the env file. The parser's errors quote the file, keys and
// all, so each line is tried alone to find the one at fault.
func (c *Config) parseEnv(source string) error {
	lines := strings.Split(source, "\n")
	for i, line := range lines {
		if _, err := godotenv.Unmarshal(line); err != nil || !envLine.MatchString(line) {
			return fmt.Errorf("line %d: write NAME=value, with any quote closed on the same line", i+1)
		}
	}
	// The parser expands only what the file defines.
	env, err := godotenv.Unmarshal(fmt.Sprintf("HOME='%s'\n%s", c.Home, source))
	if err != nil {
		return fmt.Errorf("write one NAME=value on each of its %d lines", len(lines))
	}
	c.Env = env
	return nil
}

func (c *Config) overlayEnv(environ []string) {
	for name, value := range EnvMap(environ) {
		if value != "" {
			c.Env[name] = value
		}
	}
}

// EnvMap turns NAME=value strings into a map.
func EnvMap(environ []string) map[string]string {
	env := make(map[string]string, len(environ))
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

// PublicEnv returns the environment without the backends' secrets, for
// programs that run outside the sandbox.
func (c *Config) PublicEnv() map[string]string {
	env := maps.Clone(c.Env)
	maps.DeleteFunc(env, func(name, value string) bool {
		for _, b := range c.Backends {
			if b.Key != "" && value == b.Key {
				return true
			}
		}
		return secretName.MatchString(name)
	})
	return env
}

// toolEnv names the variables that a sandboxed command may inherit: those that
// locate a toolchain, and the locale.
var toolEnv = regexp.MustCompile(`^(PATH|LANG|LANGUAGE|LC_[A-Z]+|TZ|USER|LOGNAME|CC|CXX|JAVA_HOME|PKG_CONFIG_PATH|` +
	`GO(ROOT|PATH|MODCACHE|FLAGS|TOOLCHAIN|PRIVATE)|CGO_ENABLED|CARGO_HOME|RUSTUP_(HOME|TOOLCHAIN)|` +
	`VIRTUAL_ENV|CONDA_PREFIX|PYENV_(ROOT|VERSION)|PYTHONPATH|NVM_DIR|NODE_PATH|` +
	`SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE)$`)

// ToolEnv returns the part of env that a sandboxed command may see.
func ToolEnv(env map[string]string) map[string]string {
	allowed := map[string]string{}
	for name, value := range env {
		if toolEnv.MatchString(name) {
			allowed[name] = value
		}
	}
	return allowed
}
