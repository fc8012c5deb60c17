package fsapi

import (
	"context"
	"fmt"
	"strings"

	"ollie/runtime/fault"
)

// approvals lets a person answer where there is no bus, and so no notification.
func (t *tree) approvals() form {
	return form{
		most: maxKeys,
		shows: func() (string, error) {
			var rows []string
			for _, a := range t.m.Approvals() { // quoted, so that a command cannot pass for less than it is
				rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%q\t%q", a.ID, a.Session.ID(), a.Kind, a.Command, a.Reason))
			}
			return lines(rows, nil)
		},
		each: func(_ context.Context, line string) error {
			words := strings.Fields(line)
			if len(words) != 2 {
				return fault.Invalid.Errorf("invalid answer %.100q; write the approval's id, and once, session or deny", line)
			}
			return t.m.Answer(words[0], words[1])
		},
	}
}
