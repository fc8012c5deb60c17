package runtime

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"ollie/runtime/backend"
	"ollie/runtime/profile"
	"ollie/runtime/text"
	"ollie/runtime/tool"
)

// What the commands that list things have to say.

// table is a text.Table with no header, and something to say when it is empty.
func table[T any](items []T, empty string, row func(T) string) string {
	return cmp.Or(text.Table("", items, row), empty)
}

func listCommands(*Session) (string, error) {
	return table(Commands(), "", func(c Command) string { return "/" + c.Name + " " + c.Args + "\t" + c.Help }), nil
}

func listModels(ctx context.Context, s *Session, _ string) (string, error) {
	models, err := s.Models(ctx)
	return cmp.Or(strings.Join(models, "\n"), "no models"), err
}

func listAgents(s *Session) (string, error) {
	return table(s.m.Agents(), "", func(a AgentInfo) string { return a.Name + "\t" + cmp.Or(a.Problem, a.Description) }), nil
}

func listSessions(s *Session) (string, error) {
	return table(s.m.Sessions(), "", func(s *Session) string {
		return strings.Join([]string{s.ID(), string(s.State()), s.Meta().Agent, s.Meta().Cwd}, "\t")
	}), nil
}

func listSkills(ctx context.Context, s *Session, _ string) (string, error) {
	r, err := s.equip(ctx)
	if err != nil {
		return "", err
	}
	return table(r.skills, "no skills", func(k profile.Skill) string { return k.Name + "\t" + k.Description }), nil
}

func listTools(ctx context.Context, s *Session, _ string) (string, error) {
	r, err := s.equip(ctx)
	if err != nil {
		return "", err
	}
	return read(s, func() string {
		tools, loadable := s.offered(r)
		list := table(tools, "no tools\n", func(t tool.Tool) string { return t.Name + "\t" + text.Excerpt(t.Description, 100) })
		if len(loadable) > 0 {
			list += "can load: " + strings.Join(loadable, ", ")
		}
		return list
	})
}

func listHistory(s *Session) (string, error) {
	return read(s, func() string {
		return table(s.ledger.History, "the history is empty", func(m backend.Message) string {
			row := m.Role + "\t" + text.Excerpt(m.Content, 100)
			for _, call := range m.ToolCalls {
				row += " -> " + call.Name
			}
			return row
		})
	})
}

func listProcesses(s *Session) string {
	return table(s.Processes(), "no detached processes", func(p tool.Process) string {
		return fmt.Sprintf("%d\t%s\t%s", p.PID, p.Status(), text.Excerpt(p.Command, 100))
	})
}
