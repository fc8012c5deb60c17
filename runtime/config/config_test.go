package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func load(t testing.TB, name, content string, environ ...string) (*Config, error) {
	paths := Paths{Home: "/home/u", Config: t.TempDir()}
	if err := os.WriteFile(filepath.Join(paths.Config, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return NewSource(paths, environ).Load()
}

func TestEnvFilesAsPeopleSaveThem(t *testing.T) {
	for _, content := range []string{
		"OPENAI_API_KEY=sk-1", "\uFEFFOPENAI_API_KEY=sk-1\r\n", "# keys\n\nexport OPENAI_API_KEY=\"sk-1\"  # work\n",
		"  OPENAI_API_KEY = 'sk-1'\n", "OLLIE_OPENAI_KEY=sk-1 \nOPENAI_API_KEY=other\n", "A=sk\nOPENAI_API_KEY=${A}-1\n",
	} {
		cfg, err := load(t, "env", content)
		if err != nil || cfg.Backends[OpenAI].Key != "sk-1" || cfg.DefaultBackend() != OpenAI {
			t.Errorf("%q gave %+v, %v", content, cfg.Backends[OpenAI], err)
		}
	}
	if cfg, _ := load(t, "env", "OLLIE_MODEL=file\nPATH=$HOME/bin:$PATH", "OLLIE_MODEL=process", "PATH=/bin"); cfg.Env["OLLIE_MODEL"] != "process" {
		t.Errorf("the file won over the environment: %v", cfg.Env)
	}
}

func TestErrorsNameTheLineAndNoSecret(t *testing.T) {
	for _, c := range [][3]string{
		{"env", "A=1\nKEY=\"SECRET\nB=2", "env: line 2"},
		{"env", "\nSECRET", "env: line 2"},
		{"config.yaml", "backends:\n\ta: SECRET", "line 2"},
		{"config.yaml", "backends:\n  a: SECRET", "line 2: backends.a must be a set"},
		{"config.yaml", "backends: {a: {key:SECRET}}", `unknown field "key"`},
		{"config.yaml", "\nstirct: true", `line 2: unknown field "stirct"; did you mean "strict"?`},
		{"config.yaml", "stall_timeout: 30", "line 1: stall_timeout must be a time with its unit"},
		{"config.yaml", "strict: true\nstrict: false", "line 2"},
		{"config.yaml", "backends: {a: {url: example.org, key: SECRET}}", "must start with https://"},
		{"config.yaml", "routes: [{backend: nope, model: m}]", "routes[0]"},
	} {
		if _, err := load(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q gave %v", c[1], err)
		}
	}
}

func TestURLsWithAndWithoutTheirVersion(t *testing.T) {
	for setting, want := range map[string]string{
		"OLLIE_OPENAI_URL=http://h:1":                   "http://h:1/v1",
		"OLLIE_OPENAI_URL=http://h:1/v1/":               "http://h:1/v1",
		"OLLIE_OPENAI_URL=localhost:8080":               "http://localhost:8080/v1",
		"OLLIE_OPENAI_URL=https://h/v1beta/openai":      "https://h/v1beta/openai",
		"OLLIE_OPENROUTER_URL=https://h/api":            "https://h/api/v1",
		"OLLIE_ANTHROPIC_URL=https://h/v1":              "https://h",
		"OLLIE_OLLAMA_URL=http://h:1/v1":                "http://h:1",
		"OLLIE_OPENAI_URL=http://h/v1/chat/completions": "http://h/v1",
		"OLLIE_ANTHROPIC_URL=https://h/v1/messages":     "https://h",
		"OLLIE_OLLAMA_URL=http://h:1/api/chat":          "http://h:1",
		"OLLAMA_HOST=0.0.0.0":                           "http://127.0.0.1:11434",
		"OLLAMA_HOST=box:99":                            "http://box:99",
	} {
		cfg, err := load(t, "env", "", setting)
		if got := cfg.Backends[cfg.DefaultBackend()].URL; got != want || err != nil {
			t.Errorf("%s gave %s, %v", setting, got, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("backends: &a {x: *a, <<: *a}")
	f.Add(`{"routes": [{"model": 1e999, "backend": "\ud83d"},],}`)
	f.Fuzz(func(t *testing.T, source string) {
		for _, decode := range []func(string, any) ([]string, error){Decode, DecodeJSON} {
			if _, err := decode(source, new(File)); err != nil && err.Error() == "" {
				t.Errorf("%q gave an error that says nothing", source)
			}
		}
	})
}
