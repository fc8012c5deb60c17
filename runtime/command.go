package runtime

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"ollie/runtime/fault"
	"ollie/runtime/text"
)

// A Command is one of those that ctl takes, and that a prompt runs after a slash.
type Command struct {
	Name string
	Args string // empty for none; in brackets if optional
	Help string
	run  func(ctx context.Context, s *Session, arg string) (string, error)
}

// does makes a command of something that has nothing to say.
func does(f func(s *Session, arg string) error) func(context.Context, *Session, string) (string, error) {
	return func(_ context.Context, s *Session, arg string) (string, error) { return "", f(s, arg) }
}

// shows makes a command of a query.
func shows(f func(*Session) (string, error)) func(context.Context, *Session, string) (string, error) {
	return func(_ context.Context, s *Session, _ string) (string, error) { return f(s) }
}

// tries makes a command of something that may have nothing to do.
func tries(f func(*Session) (bool, error), otherwise string) func(context.Context, *Session, string) (string, error) {
	return func(_ context.Context, s *Session, _ string) (string, error) {
		if did, err := f(s); did || err != nil {
			return "", err
		}
		return otherwise, nil
	}
}

// Commands lists the commands.
func Commands() []Command {
	return []Command{
		{"stop", "", "interrupt the turn", tries((*Session).Interrupt, "")},
		{"kill", "", "save the transcript and end the session", does(func(s *Session, _ string) error { return s.Kill() })},
		{"rn", "NAME", "rename the session", does((*Session).Rename)},
		{"save", "", "make sure that the session is on disk", shows((*Session).save)},
		{"compact", "", "replace the history with a summary", tries((*Session).Compact, "nothing to compact")},
		{"clear", "", "empty the history", does(func(s *Session, _ string) error { return s.Clear() })},
		{"irw", "TEXT", "steer the running turn", does((*Session).Steer)},
		{"image", "PATH [PROMPT]", "send a prompt with an image", does(imageCommand)},
		{"backend", "[NAME]", "show or change the backend", setting("backend")},
		{"model", "[NAME]", "show or change the model", setting("model")},
		{"agent", "[NAME]", "show or change the agent", setting("agent")},
		{"cwd", "[DIR]", "show or change the working directory", setting("cwd")},
		{"set", "[KEY=VALUE]", "show the settings, or change one", setAny},
		{"models", "", "list the backend's models", listModels},
		{"agents", "", "list the agents", shows(listAgents)},
		{"sessions", "", "list the sessions", shows(listSessions)},
		{"skills", "", "list the skills", listSkills},
		{"tools", "", "list the tools", listTools},
		{"context", "", "show how full the context is", func(ctx context.Context, s *Session, _ string) (string, error) { return s.ContextSizeText(ctx) }},
		{"history", "", "list the messages that the model is sent", shows(listHistory)},
		{"usage", "", "show the tokens used", shows((*Session).UsageText)},
		{"cost", "", "show the cost", shows((*Session).CostText)},
		{"plan", "[TEXT]", "show or replace the plan", planCommand},
		{"goal", "[TEXT]", "show the goal, or start the workflow on a new one", goalCommand},
		{"workflow", "[NAME|none]", "show or change the workflow", workflowCommand},
		{"turns", "", "list the turns, by number", shows(listTurns)},
		{"diff", "[TURN]", "show what a turn changed in the files", diffCommand},
		{"undo", "[chat]", "take back the last turn and its changes; with chat, leave the files", travelCommand(undo)},
		{"redo", "[chat]", "bring back the turn that was undone", travelCommand(redo)},
		{"fork", "[TURN] [NAME]", "copy the session, as it was after a turn, into a new one", forkCommand},
		{"search", "TEXT", "look through all chats and transcripts", searchCommand},
		{"export", "FILE", "write the chat to a new file, as Markdown", exportCommand},
		{"queue", "[clear]", "list or empty the queue", queueCommand},
		{"detach", "", "go on without waiting for the running command", tries((*Session).Detach, "no command is running")},
		{"ps", "[PID [SIGNAL|dismiss]]", "list detached processes, or read, signal or dismiss one", psCommand},
		{"peer", "[add|rm|send ID [TEXT]]", "list, link, unlink or write to peers", peerCommand},
		{"help", "", "list the commands", shows(listCommands)},
	}
}

func cutWord(s string) (word, rest string) {
	s = strings.TrimSpace(s)
	if i := strings.IndexFunc(s, unicode.IsSpace); i >= 0 {
		return s[:i], strings.TrimSpace(s[i:])
	}
	return s, ""
}

// typedPath returns the file that a path in a command's argument means.
func (s *Session) typedPath(path string) string {
	if path = s.m.Config.Paths.Tilde(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Meta().Cwd, path)
}

func findCommand(name string) (Command, bool) {
	commands := Commands()
	i := slices.IndexFunc(commands, func(c Command) bool { return c.Name == name })
	return commands[max(i, 0)], i >= 0
}

// IsCommand reports whether a prompt starts with a known /command.
func IsCommand(prompt string) bool {
	if !strings.HasPrefix(prompt, "/") {
		return false
	}
	word, _ := cutWord(prompt)
	_, known := findCommand(word[1:])
	return known
}

// Command runs a command, given with or without its slash, and returns what it
// has to say.
func (s *Session) Command(ctx context.Context, line string) (string, error) {
	word, arg := cutWord(line)
	c, known := findCommand(strings.TrimPrefix(word, "/"))
	switch {
	case !known:
		return "", fault.Invalid.Errorf("invalid command %.40q; help lists the commands", word)
	case arg != "" && c.Args == "", arg == "" && c.Args != "" && c.Args[0] != '[':
		return "", c.usage()
	}
	output, err := c.run(ctx, s, arg)
	return strings.TrimRight(text.Clean(output), "\n"), err
}

func (c Command) usage() error {
	return fault.Invalid.Errorf("invalid arguments; write: %s", strings.TrimSpace(c.Name+" "+c.Args))
}

func usageOf(name string) error {
	c, _ := findCommand(name)
	return c.usage()
}

// Control is Command for callers that cannot take a reply: what the command
// has to say becomes a notice in the chat.
func (s *Session) Control(ctx context.Context, line string) error {
	output, err := s.Command(ctx, line)
	if err != nil || output == "" {
		return err
	}
	return s.Notice(output)
}

func (s *Session) save() (string, error) {
	if _, err := s.End(); err != nil {
		return "", err
	}
	return "saved", errStoring(s.journal.Sync())
}

func setting(key string) func(context.Context, *Session, string) (string, error) {
	return func(_ context.Context, s *Session, value string) (string, error) {
		if value != "" {
			if err := s.Set(Setting{key, value}); err != nil {
				return "", err
			}
		}
		return FormatSettings(slices.DeleteFunc(s.Settings(), func(setting Setting) bool { return setting.Key != key })), nil
	}
}

func setAny(_ context.Context, s *Session, arg string) (string, error) {
	if arg == "" {
		return FormatSettings(s.Settings()), nil
	}
	key, value, ok := strings.Cut(arg, "=")
	if !ok {
		return "", usageOf("set")
	}
	return "", s.Set(Setting{strings.TrimSpace(key), value})
}

func planCommand(_ context.Context, s *Session, arg string) (string, error) {
	if arg != "" {
		return "", s.SetPlan(arg)
	}
	plan, err := s.Plan()
	return cmp.Or(plan, "no plan"), err
}

func queueCommand(_ context.Context, s *Session, arg string) (string, error) {
	queue, err := s.Queue()
	switch arg {
	case "":
		return table(queue, "the queue is empty", func(p Prompt) string { return text.Excerpt(p.Text, 100) }), err
	case "clear":
		for _, p := range queue {
			if _, err := s.Unqueue(p.Seq); err != nil {
				return "", err
			}
		}
		return fmt.Sprintf("took %d out of the queue", len(queue)), err
	}
	return "", usageOf("queue")
}

func psCommand(_ context.Context, s *Session, arg string) (string, error) {
	if arg == "" {
		return listProcesses(s), nil
	}
	word, action := cutWord(arg)
	pid, err := strconv.Atoi(word)
	switch {
	case err != nil:
		return "", usageOf("ps")
	case action == "":
		output, err := s.ProcessOutput(pid)
		return cmp.Or(output, "no output yet"), err
	case action == "dismiss":
		return "", s.Dismiss(pid)
	}
	if running, err := s.Signal(pid, action); running || err != nil {
		return "", err
	}
	return "it has already exited", nil
}

func peerCommand(_ context.Context, s *Session, arg string) (_ string, err error) {
	action, rest := cutWord(arg)
	switch {
	case action == "":
	case rest != "" && (action == "add" || action == "rm"):
		_, err = s.Link(rest, action == "add")
	case rest != "" && action == "send":
		return "", s.PeerSubmit(cutWord(rest))
	default:
		err = usageOf("peer")
	}
	return cmp.Or(strings.Join(s.Peers(), "\n"), "no peers"), err
}
