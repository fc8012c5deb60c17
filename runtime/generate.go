package runtime

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ollie/runtime/backend"
	"ollie/runtime/config"
	"ollie/runtime/text"
)

func (m *Manager) generate(ctx context.Context, pair config.Pair, req backend.Request) (backend.Reply, error) {
	client, model, err := m.Model(ctx, pair)
	if err != nil {
		return backend.Reply{}, err
	}
	req.Model = model
	return client.Chat(ctx, req, nil)
}

// Generate asks a model once, with no session and no tools.
func (m *Manager) Generate(ctx context.Context, prompt, system string, pair config.Pair) (string, error) {
	if err := cmp.Or(checkPrompt(prompt), checkPrompt(system+".")); err != nil {
		return "", err
	}
	reply, err := m.generate(ctx, pair, backend.Request{System: system, Messages: []backend.Message{userMessage("", prompt)}})
	return reply.Content, err
}

const routePrompt = "You choose a model for a task. Choose the cheapest one that will do it well. " +
	"Do not do the task. Answer with the option's number and nothing else."

// Route has a cheap model choose a model for a task: among the routes of
// config.yaml, or else the backend's models. A backend, if named, limits the
// choice. The result always exists; an unusable choice gives the default.
func (m *Manager) Route(ctx context.Context, task, backendName string) (config.Pair, error) {
	cfg, err := m.Config.Load()
	if err := cmp.Or(checkPrompt(task), err); err != nil {
		return config.Pair{}, err
	}
	client, model, err := m.Model(ctx, config.Pair{Backend: backendName})
	if err != nil {
		return config.Pair{}, err
	}
	fallback := config.Pair{Backend: client.Name, Model: model}
	routes := slices.DeleteFunc(slices.Clone(cfg.Routes), func(r config.Route) bool { return backendName != "" && r.Backend != backendName })
	if len(routes) == 0 {
		models, err := client.Models(ctx)
		if err != nil {
			return config.Pair{}, err
		}
		for _, name := range models {
			routes = append(routes, config.Route{Pair: config.Pair{Backend: client.Name, Model: name}})
		}
		if len(models) > 0 && !backend.Listed(models, model) {
			if fallback.Model, err = client.DefaultModel(ctx); err != nil {
				return config.Pair{}, err
			}
		}
	}
	if len(routes) <= 1 {
		return append(routes, config.Route{Pair: fallback})[0].Pair, nil
	}

	var prompt strings.Builder
	for i, r := range routes {
		fmt.Fprintf(&prompt, "%d. %s %s\n", i+1, r.Model, text.Line(r.Description))
	}
	fmt.Fprintf(&prompt, "\nThe task:\n%s\n\nThe best option's number:", text.Clip(task, 4000))
	reply, err := m.generate(ctx, cmp.Or(cfg.Router, fallback), backend.Request{
		System: routePrompt, Messages: []backend.Message{userMessage("", prompt.String())}, Params: backend.Params{Temperature: new(0.0), MaxTokens: 2048},
	})
	if err != nil && backend.TypeOf(err) != backend.TypeResponse {
		return config.Pair{}, err
	}
	return cmp.Or(chosen(reply.Content, routes), fallback), nil
}

var optionNumber = regexp.MustCompile(`(?i)^\W*(?:option\s*)?(\d+)\b(?:[^.]|\.\D|\.?$)`)

// chosen reads a choice by number, or by the one model that the answer names.
func chosen(answer string, routes []config.Route) config.Pair {
	if match := optionNumber.FindStringSubmatch(answer); match != nil {
		if n, _ := strconv.Atoi(match[1]); n >= 1 && n <= len(routes) {
			return routes[n-1].Pair
		}
	}
	words := strings.FieldsFunc(answer, func(r rune) bool { return strings.ContainsRune(" \n\t=,\"'`*()", r) })
	named := slices.DeleteFunc(slices.Clone(routes), func(r config.Route) bool {
		return !slices.Contains(words, r.Model) && !slices.Contains(words, r.Model+".")
	})
	if len(named) == 1 {
		return named[0].Pair
	}
	return config.Pair{}
}
