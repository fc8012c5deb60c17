package notify

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/esiqveland/notify"
	"github.com/godbus/dbus/v5"

	"ollie/runtime"
	"ollie/runtime/text"
)

// How much a notification shows. Servers cut a long body without a word, so a
// command that may not fit gets no Allow button.
const (
	excerptSize = 240
	answerSize  = 2000
	commandSize = 300
	commandRows = 7 // Plasma shows eight, and scrolls the rest
	rowSize     = 32
)

func compose(e news, capabilities []string) notify.Notification {
	note := notify.Notification{
		AppName: "ollie", AppIcon: "org.ollie.SessionManager", ExpireTimeout: notify.ExpireTimeoutSetByNotificationServer,
		Summary: "ollie",
		Hints:   map[string]dbus.Variant{"desktop-entry": dbus.MakeVariant("org.ollie.SessionManager")},
	}
	if e.Session != nil {
		note.Summary = fmt.Sprintf("%s in %s", e.ID, filepath.Base(e.Session.Meta().Cwd))
	}
	switch {
	case e.Session == nil:
		note.Body = e.Outcome.Err.Error()
	case e.Kind == runtime.ApprovalAsked:
		askFor(&note, e.Approval, slices.Contains(capabilities, "actions"))
	case e.Outcome.Status == runtime.Failed:
		note.Body = "error: " + text.Excerpt(e.Outcome.Err.Error(), excerptSize)
	case e.Outcome.Err != nil:
		note.Body = text.Excerpt(e.Outcome.Err.Error(), excerptSize)
	case e.awaited:
		answer := strings.TrimSpace(e.Outcome.Answer)
		if len(answer) > answerSize {
			answer = text.Head(answer, answerSize) + "…\nOpen the session for the rest."
		}
		note.Body, note.ExpireTimeout = cmp.Or(answer, "Done."), notify.ExpireTimeoutNever
	default:
		note.Body = cmp.Or(text.Excerpt(e.Outcome.Answer, excerptSize), "Done.")
	}
	if e.Session != nil && slices.Contains(capabilities, "actions") {
		offerSession(&note, e.Kind == runtime.TurnFinished, slices.Contains(capabilities, replyAction))
	}
	note.Summary, note.Body = text.Printable(text.Clean(note.Summary)), text.Printable(text.Clean(note.Body))
	if slices.Contains(capabilities, "body-markup") {
		note.Body = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(note.Body)
	}
	return note
}

// offerSession adds the ways back to the session. An approval's buttons are
// kept for its answers.
func offerSession(note *notify.Notification, turn, replies bool) {
	note.Actions = append(note.Actions, notify.Action{Key: clickAction, Label: "Open"})
	if turn {
		note.Actions = append(note.Actions, notify.Action{Key: openAction, Label: "Open"})
	}
	if turn && replies {
		note.Actions = append(note.Actions, notify.Action{Key: replyAction, Label: "Reply"})
		note.Hints["x-kde-reply-placeholder-text"] = dbus.MakeVariant("The next prompt…")
	}
}

func askFor(note *notify.Notification, a runtime.Approval, buttons bool) {
	note.Summary += " asks to " + a.Summary
	note.ExpireTimeout = notify.ExpireTimeoutNever
	note.SetUrgency(notify.UrgencyCritical)
	rows := 0
	for line := range strings.Lines(a.Command) {
		rows += 1 + len(line)/rowSize
	}
	fits := rows <= commandRows
	if note.Body = a.Command; !fits {
		note.Body = text.Excerpt(a.Command, commandSize)
	}
	if a.Reason != "" {
		note.Body += "\nIts reason: " + text.Excerpt(a.Reason, excerptSize/2)
	}
	if !fits || !buttons {
		note.Body += "\nTo see it and answer, run: ollie approve " + a.ID
	}
	if fits {
		note.Actions = append(note.Actions, notify.Action{Key: runtime.AllowOnce, Label: "Allow"})
	}
	if fits && a.Lasting {
		note.Actions = append(note.Actions, notify.Action{Key: runtime.AllowSession, Label: "Allow for this session"})
	}
	note.Actions = append(note.Actions, notify.Action{Key: runtime.Deny, Label: "Deny"})
}
