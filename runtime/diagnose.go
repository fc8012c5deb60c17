package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ollie/runtime/backend"
	"ollie/runtime/config"
	"ollie/runtime/sandbox"
)

// A Finding is the result of one check. If it failed, Detail has the fix.
type Finding struct {
	Name   string
	OK     bool
	Detail string
}

// Diagnose checks what the daemon depends on, from where the daemon stands.
func (m *Manager) Diagnose(ctx context.Context) []Finding {
	var findings []Finding
	check := func(name string, f func() (string, error)) {
		detail, err := f()
		if err != nil {
			detail = err.Error()
		}
		findings = append(findings, Finding{name, err == nil, detail})
	}
	cfg, broken := m.Config.Load()
	check("config", func() (string, error) { return cfg.Paths.Config, broken })
	check("store", func() (string, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		return fmt.Sprintf("%d sessions in %s", len(m.byKey), cfg.Sessions()), asError(m.problems)
	})
	check("sandbox", func() (string, error) { return m.trySandbox(ctx, cfg) })
	if broken != nil {
		return findings
	}
	check("agents", func() (string, error) {
		var problems []string
		agents := m.Agents()
		for _, a := range agents {
			problems = append(append(problems, a.Problem), a.Warnings...)
		}
		return fmt.Sprintf("%d profiles", len(agents)), asError(problems)
	})
	check("backend", func() (string, error) { return m.tryBackend(ctx) })
	return findings
}

func asError(problems []string) error {
	problems = slices.Compact(slices.Sorted(slices.Values(problems)))
	if joined := strings.TrimSpace(strings.Join(problems, "\n")); joined != "" {
		return errors.New(joined)
	}
	return nil
}

func (m *Manager) trySandbox(ctx context.Context, cfg *config.Config) (string, error) {
	if m.Flags.Yolo {
		return "off, by -yolo", nil
	}
	spec := sandbox.Spec{Session: newID(), Dir: "/usr/bin", Env: config.ToolEnv(cfg.Env), Access: sandbox.Access{ReadOnly: true}}
	defer sandbox.RemoveFiles(cfg.Paths, spec.Session) //nolint:errcheck // an empty directory in the cache
	box, err := sandbox.Start(ctx, cfg, spec, func() {})
	if err != nil {
		return "", err
	}
	defer box.Close()
	_, err = box.Run(ctx, sandbox.Command{Argv: []string{"bash", "-c", "true"}})
	return "bubblewrap works", err
}

func (m *Manager) tryBackend(ctx context.Context) (string, error) {
	client, model, err := m.Model(ctx, config.Pair{})
	if err != nil {
		return "", err
	}
	models, err := client.Models(ctx)
	if err != nil {
		return "", err
	}
	switch listed := backend.Listed(models, model); {
	case !listed && client.Protocol == config.Ollama:
		return "", fmt.Errorf("%s has no model %s; run `ollama pull %s`, or set OLLIE_MODEL to one of: %s", client.Name, model, model, strings.Join(models, ", "))
	case !listed:
		return fmt.Sprintf("%s answers, but does not list %s; check OLLIE_MODEL if turns fail", client.Name, model), nil
	case client.Info(ctx, model).NoTools:
		return fmt.Sprintf("%s, model %s, which cannot call tools", client.Name, model), nil
	}
	return client.Name + ", model " + model, nil
}
