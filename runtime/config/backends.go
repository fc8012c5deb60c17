package config

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"ollie/runtime/fault"
)

// A Backend is a server that runs models.
type Backend struct {
	Protocol   string           `yaml:"protocol"`
	URL        string           `yaml:"url"`
	Key        string           `yaml:"key"`
	KeyCommand string           `yaml:"key_command"`
	Model      string           `yaml:"model"`
	Models     map[string]Model `yaml:"models"`

	set bool // the user gave it a URL or a key
}

// A Model holds what a server cannot be asked. Prices are in dollars for a
// million tokens.
type Model struct {
	Context    int      `yaml:"context"`
	Input      *float64 `yaml:"input"`
	Output     float64  `yaml:"output"`
	CacheRead  *float64 `yaml:"cache_read"`
	CacheWrite *float64 `yaml:"cache_write"`
}

// The wire protocols. All but Responses also name a built-in backend.
const (
	Anthropic  = "anthropic"
	Ollama     = "ollama"
	OpenAI     = "openai"
	OpenRouter = "openrouter"
	Responses  = "responses"
)

var (
	builtinURLs = map[string]string{
		Anthropic:  "https://api.anthropic.com",
		Ollama:     "http://127.0.0.1:11434",
		OpenAI:     "https://api.openai.com/v1",
		OpenRouter: "https://openrouter.ai/api/v1",
	}
	plainName = regexp.MustCompile(`^\w[\w.-]*$`)
)

// resolveBackends adds the built-in backends and completes every URL.
func (c *Config) resolveBackends() error {
	if c.Backends == nil {
		c.Backends = map[string]Backend{}
	}
	for name, home := range builtinURLs {
		b, upper := c.Backends[name], strings.ToUpper(name)
		b.Protocol = cmp.Or(b.Protocol, name)
		b.URL = cmp.Or(c.Env["OLLIE_"+upper+"_URL"], b.URL)
		b.Key = cmp.Or(c.Env["OLLIE_"+upper+"_KEY"], b.Key)
		if name == Ollama {
			b.URL = cmp.Or(b.URL, ollamaHost(c.Env["OLLAMA_HOST"]))
		} else if b.KeyCommand == "" {
			b.Key = cmp.Or(b.Key, c.Env[upper+"_API_KEY"])
		}
		b.set = b.URL != "" || b.Key != "" || b.KeyCommand != ""
		b.URL = cmp.Or(b.URL, home)
		c.Backends[name] = b
	}
	for name, b := range c.Backends {
		if err := b.resolve(name); err != nil {
			return fmt.Errorf("backend %q: %w", name, err)
		}
		c.Backends[name] = b
	}
	for i, r := range c.Routes {
		if _, ok := c.Backends[r.Backend]; !ok || r.Model == "" {
			return fmt.Errorf("routes[%d] needs a model and one of the backends %s", i, strings.Join(c.BackendNames(), ", "))
		}
	}
	return nil
}

func (b *Backend) resolve(name string) error {
	if !plainName.MatchString(name) {
		return fmt.Errorf("a name may hold only letters, digits and . _ -")
	}
	b.Protocol = cmp.Or(strings.ToLower(b.Protocol), OpenAI)
	if builtinURLs[b.Protocol] == "" && b.Protocol != Responses {
		return fmt.Errorf("protocol must be openai, responses, openrouter, anthropic or ollama")
	}
	b.Key = strings.TrimSpace(b.Key)
	if b.URL = strings.TrimSpace(b.URL); !strings.Contains(b.URL, "://") {
		if b.URL = "http://" + b.URL; !b.Local() {
			return fmt.Errorf("its URL must start with https:// or http://")
		}
	}
	u, err := url.Parse(strings.TrimRight(b.URL, "/"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("its URL must look like https://host/v1")
	}
	u.Path = endpoint.ReplaceAllString(u.Path, "")
	switch {
	case b.Protocol == Ollama || b.Protocol == Anthropic:
		u.Path = strings.TrimSuffix(u.Path, "/v1")
	case !versioned.MatchString(u.Path):
		u.Path += "/v1"
	}
	b.URL = u.String()
	return nil
}

// endpoint is what follows the base in a URL copied from a provider's example.
var endpoint = regexp.MustCompile(`/(chat/completions|responses|messages|api/chat)$`)

var versioned = regexp.MustCompile(`/(v\d+\w*|beta)(/|$)`)

// ollamaHost reads OLLAMA_HOST as Ollama does: the scheme and port are optional.
func ollamaHost(host string) string {
	if host == "" || strings.Contains(host, "://") {
		return host
	}
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name, port = strings.Trim(host, "[]"), "11434"
	}
	if name == "" || name == "0.0.0.0" {
		name = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(name, port)
}

// Local reports whether the server is on this machine.
func (b Backend) Local() bool {
	u, err := url.Parse(b.URL)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

// BackendNames lists the backends in order.
func (c *Config) BackendNames() []string { return slices.Sorted(maps.Keys(c.Backends)) }

// DefaultBackend is OLLIE_BACKEND, else the first backend that the user set
// up, else ollama.
func (c *Config) DefaultBackend() string {
	if name := c.Env["OLLIE_BACKEND"]; name != "" {
		return name
	}
	names := c.BackendNames()
	for _, name := range names {
		if builtinURLs[name] == "" {
			return name
		}
	}
	for _, name := range []string{Anthropic, OpenAI, OpenRouter} {
		if c.Backends[name].set {
			return name
		}
	}
	return Ollama
}

// Resolve fills the empty parts of p with the defaults. The model stays empty
// where the user named none: the backend then picks one.
func (c *Config) Resolve(p Pair) (Pair, error) {
	p.Backend = cmp.Or(p.Backend, c.DefaultBackend())
	b, ok := c.Backends[p.Backend]
	if !ok {
		return p, fault.NotFound.Errorf("backend %q not found; the backends are %s", p.Backend, strings.Join(c.BackendNames(), ", "))
	}
	if p.Backend != c.DefaultBackend() {
		p.Model = cmp.Or(p.Model, b.Model)
	}
	p.Model = cmp.Or(p.Model, c.Env["OLLIE_MODEL"], b.Model)
	return p, nil
}
