package acp

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"ollie/dbusapi/client"
)

// A session is one that the editor has open. The editor sees all of its turns,
// whoever starts them.
type session struct {
	*bridge
	handle    sdk.SessionId // what the editor calls it, even after a rename
	name      atomic.Value  // what the daemon calls it
	cwd       string
	prompting sync.Mutex // held during the editor's own prompt
	questions sync.Map   // approval's id → what withdraws its request

	mu     sync.Mutex // held while entries are sent, so that they keep their order
	cursor int64
	call   toolCall // the latest
	echo   string   // the editor's prompt, until the chat has it
	own    bool     // the chat is in the turn of that prompt
}

func (s *session) id() string { return s.name.Load().(string) }

func (s *session) send(update sdk.SessionUpdate) {
	note(s.editor().SessionUpdate(s.ctx, sdk.SessionNotification{SessionId: s.handle, Update: update}))
}

// expect names a prompt that the editor shows already.
func (s *session) expect(prompt string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.echo, s.own = prompt, false
}

// replay shows the whole chat, and the questions that wait.
func (s *session) replay() error {
	if err := s.catchUp(); err != nil {
		return err
	}
	s.offerCommands()
	approvals, err := client.Value[[]client.Approval](s.bus.Sessions(s.ctx, "ListApprovals"))
	for _, approval := range approvals {
		if approval.Session == s.id() {
			s.askPermission(approval)
		}
	}
	return err
}

// catchUp sends the editor what the chat has gained.
func (s *session) catchUp() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cursor, err = s.bus.Entries(s.ctx, s.id(), s.cursor, s.show)
	return err
}

func (s *session) show(e client.Entry) {
	switch e.Kind {
	case "user":
		if s.own = s.echo != "" && e.Text == s.echo; s.own {
			s.echo = ""
		} else {
			s.send(sdk.UpdateUserMessageText(e.Text))
		}
	case "assistant":
		s.send(sdk.UpdateAgentMessageText(e.Text))
	case "reasoning":
		s.send(sdk.UpdateAgentThoughtText(e.Text))
	case "call":
		s.call = parseCall(e, s.cwd)
		s.send(s.call.started())
	case "result", "failure":
		s.send(s.call.ended(e.Text, e.Kind == "failure"))
	case "error":
		if s.own {
			return // it is the reply to the prompt
		}
		e.Text = "error: " + e.Text
		fallthrough
	default:
		s.send(sdk.UpdateAgentMessageText("\n> " + strings.ReplaceAll(e.Text, "\n", "\n> ") + "\n\n"))
	}
}

// askPermission puts an approval to the editor. Whoever answers first wins,
// here or in another front end.
func (s *session) askPermission(a client.Approval) {
	ctx, cancel := context.WithCancel(s.ctx)
	if _, asked := s.questions.LoadOrStore(a.ID, cancel); asked {
		cancel()
		return
	}
	options := []sdk.PermissionOption{{OptionId: "once", Name: "Allow once", Kind: sdk.PermissionOptionKindAllowOnce}}
	if a.Lasting {
		options = append(options, sdk.PermissionOption{OptionId: "session", Name: "Allow for this session", Kind: sdk.PermissionOptionKindAllowAlways})
	}
	options = append(options, sdk.PermissionOption{OptionId: "deny", Name: "Deny", Kind: sdk.PermissionOptionKindRejectOnce})
	s.mu.Lock()
	call := s.call
	s.mu.Unlock()
	go func() {
		reply, err := s.editor().RequestPermission(ctx, sdk.RequestPermissionRequest{SessionId: s.handle, ToolCall: call.question(a), Options: options})
		if err != nil {
			return // another front end answered, or still can
		}
		answer := "deny"
		if reply.Outcome.Selected != nil {
			answer = string(reply.Outcome.Selected.OptionId)
		}
		note(s.bus.Sessions(s.ctx, "Answer", a.ID, answer).Err)
	}()
}

func (s *session) withdraw(approval string) {
	if cancel, asked := s.questions.LoadAndDelete(approval); asked {
		cancel.(context.CancelFunc)()
	}
}
