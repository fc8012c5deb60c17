package fsapi

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"ollie/runtime"
)

func promptForm(s *runtime.Session) form {
	return form{
		about: s, whole: notBlank, ended: isCommandLine,
		check: func(sofar []byte) error {
			if runtime.IsCommand(string(sofar[:min(len(sofar), 64)])) {
				return nil
			}
			return hasRoom(s)
		},
		take: func(prompt string) error { return s.Submit(context.Background(), prompt) },
	}
}

// notBlank cannot be a check: bash writes a line at a time, so its `echo` of
// nothing starts just as that of a text with a blank first line does.
func notBlank(message []byte) error {
	if len(bytes.TrimSpace(message)) == 0 {
		return runtime.ErrBlank
	}
	return nil
}

// hasRoom fails if a prompt could neither start nor wait.
func hasRoom(s *runtime.Session) error {
	if s.State() == runtime.Idle {
		return nil
	}
	return s.CheckEnqueue()
}

// isCommandLine reports whether a message is one whole line with a /command,
// and not one whose text may go on in the next.
func isCommandLine(sofar []byte) bool {
	if !bytes.HasPrefix(sofar, []byte("/")) || bytes.IndexByte(sofar, '\n') != len(sofar)-1 {
		return false
	}
	word := string(bytes.Fields(sofar)[0][1:])
	return slices.ContainsFunc(runtime.Commands(), func(c runtime.Command) bool { return c.Name == word && !strings.Contains(c.Args, "TEXT") })
}
