package fsapi

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"ollie/fsapi/ninep"
	"ollie/runtime"
	"ollie/runtime/fault"
	"ollie/runtime/text"
	"ollie/runtime/tool"
)

// files is the table of a session's files.
func (t *tree) files(s *runtime.Session) []entry {
	chatSize := func() (int64, error) {
		end, err := s.End()
		return end.Chat, err
	}
	readChat := func(_ context.Context, p []byte, offset int64) (int, error) { return s.ReadChat(p, offset) }
	tail := readable("tail", func() (string, error) { return tailScript, nil })
	tail.mode, tail.size = 0o500, func() (int64, error) { return int64(len(tailScript)), nil }

	return []entry{
		{name: "chat", mode: fs.ModeAppend | 0o400, size: chatSize, open: func(int) (*ninep.File, error) { return &ninep.File{Read: readChat}, nil }},
		{name: "follow", mode: fs.ModeAppend | 0o400, size: chatSize, open: func(int) (*ninep.File, error) { return t.follow(s), nil }},
		tail,
		readable("state", func() (string, error) { return line(spell(s.State()), nil) }),
		t.stateWait(s),
		readable("offset", func() (string, error) {
			offset, err := s.AnswerOffset()
			return line(strconv.FormatInt(offset, 10), err)
		}),

		t.input("prompt", promptForm(s)),
		readable("prompt.prev", func() (string, error) { return line(s.PreviousPrompt()) }),
		t.input("ask", form{about: s, reply: func(prompt string) (reply, error) { return ask(s, prompt) }}),
		t.input("goal", form{
			about: s, shows: func() (string, error) { return line(s.Goal()) }, check: func([]byte) error { return s.CheckPursue() }, whole: notBlank,
			take: func(goal string) error {
				_, err := s.Pursue(goal, true)
				return err
			},
		}),
		t.input("fifo.in", form{about: s, check: func([]byte) error { return s.CheckEnqueue() }, whole: notBlank, take: s.Enqueue}),
		readable("fifo.out", func() (string, error) { return line(s.Unqueue(0)) }),
		readable("queue", func() (string, error) { return t.queue(s) }),

		t.input("ctl", form{about: s, each: s.Control, check: checkCommand}),
		t.input("cfg", configForm(s)),
		t.setting(s, "backend"),
		t.setting(s, "model"),
		t.plan(s),

		readable("usage", func() (string, error) { return line(s.UsageText()) }),
		readable("cost", s.CostText),
		readable("env", func() (string, error) { return s.EnvText(), nil }),
		readable("ps", func() (string, error) { return processes(s), nil }),
		readable("busy", func() (string, error) { return line(t.busy(s)) }),
		readable("parent", func() (string, error) {
			if parent := s.Parent(); parent != nil {
				return line(parent.ID(), nil)
			}
			return "", nil
		}),
		t.fetched("ctxsz", s.ContextSizeText),
		t.fetched("context", s.ContextText),
		t.fetched("systemprompt", s.SystemPrompt),
		t.fetched("models", func(ctx context.Context) (string, error) { return lines(s.Models(ctx)) }),
	}
}

// tailScript is tail -f chat, without the second that tail sleeps between looks.
const tailScript = `#!/bin/sh
# Prints the end of the chat, and then what is added, as it comes.
cd "$(dirname "$0")" || exit
skip=$(($(wc -c <chat) - $(tail chat | wc -c)))
exec dd if=follow bs=64k iflag=skip_bytes skip=$((skip < 0 ? 0 : skip)) status=none
`

func ask(s *runtime.Session, prompt string) (reply, error) {
	outcome, err := s.Ask(strings.TrimRight(prompt, "\r\n"), false)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (string, error) {
		select {
		case o := <-outcome:
			return line(o.Answer, o.Err)
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}, nil
}

// checkCommand looks at a line that lacks its newline, and so runs only at close.
func checkCommand(sofar []byte) error {
	if command := strings.TrimSpace(string(sofar)); !runtime.IsCommand("/" + strings.TrimPrefix(command, "/")) {
		return fault.Invalid.Errorf("invalid command %.40q; help lists the commands", command)
	}
	return nil
}

// setter makes a form of settings, which are changed all or none.
func setter(s *runtime.Session, shows func() string, parse func([]byte) ([]runtime.Setting, error)) form {
	with := func(set func(...runtime.Setting) error, message []byte) error {
		settings, err := parse(message)
		if err != nil {
			return err
		}
		return set(settings...)
	}
	return form{
		about: s, most: maxKeys, shows: func() (string, error) { return shows(), nil },
		check: func(sofar []byte) error { return with(s.CheckSet, sofar) },
		take:  func(message string) error { return with(s.Set, []byte(message)) },
	}
}

func configForm(s *runtime.Session) form {
	return setter(s, func() string {
		settings := s.Settings()
		settings[0].Value = spell(runtime.State(settings[0].Value))
		return runtime.FormatSettings(settings)
	}, func(message []byte) ([]runtime.Setting, error) {
		var keys []string
		for _, setting := range s.Settings() {
			keys = append(keys, setting.Key)
		}
		// The cwd as it was read stays whole, even if a part of it looks like a key.
		cwd := s.Meta().Cwd
		return parseKeys([]byte(strings.Replace("\n"+text.Saved(message), "\ncwd="+cwd+"\n", "\ncwd=\""+cwd+"\"\n", 1)), keys)
	})
}

func (t *tree) setting(s *runtime.Session, key string) entry {
	return t.input(key, setter(s, func() string {
		settings := s.Settings()
		return settings[slices.IndexFunc(settings, func(setting runtime.Setting) bool { return setting.Key == key })].Value + "\n"
	}, func(value []byte) ([]runtime.Setting, error) {
		return []runtime.Setting{{Key: key, Value: text.Saved(value)}}, nil
	}))
}

// queue has a line for each waiting prompt: its number, the peer that sent it, and its start.
func (t *tree) queue(s *runtime.Session) (string, error) {
	queue, err := s.Queue()
	ids := map[string]string{}
	for _, other := range t.m.Sessions() {
		ids[other.Meta().Key] = other.ID()
	}
	var rows []string
	for _, p := range queue {
		rows = append(rows, fmt.Sprintf("%d\t%s\t%s", p.Seq, cmp.Or(ids[p.From], p.From), text.Excerpt(p.Text, 200)))
	}
	return lines(rows, err)
}

func processes(s *runtime.Session) string {
	var rows strings.Builder
	for _, p := range s.Processes() {
		fmt.Fprintf(&rows, "%d\t%s\t%s\n", p.PID, p.Status(), text.Line(p.Command))
	}
	return rows.String()
}

func hasRunning(s *runtime.Session) bool {
	return slices.ContainsFunc(s.Processes(), func(p tool.Process) bool { return p.Running })
}

// awaitsPrompt reports whether a one-shot command has only just made the session.
func awaitsPrompt(s *runtime.Session) bool {
	return s.Meta().Transient && time.Since(s.Meta().Created) < 10*time.Second
}

// busy says what work a kill would lose, or nothing.
func (t *tree) busy(s *runtime.Session) (string, error) {
	switch queue, err := s.Queue(); {
	case err != nil:
		return "", err
	case s.State() != runtime.Idle:
		return "a turn is running", nil
	case len(queue) > 0:
		return "prompts are queued", nil
	case hasRunning(s):
		return "a process is running", nil
	case awaitsPrompt(s):
		return "a command is about to use it", nil
	}
	for _, child := range s.Children() {
		if why, _ := t.busy(child); why != "" { // or it has just gone
			return why + " in " + child.ID(), nil
		}
	}
	return "", nil
}
