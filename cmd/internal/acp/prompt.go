package acp

import (
	"context"
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"ollie/dbusapi/client"
	"ollie/runtime/fault"
	"ollie/runtime/text"
)

var stopReasons = map[string]sdk.StopReason{
	"done": sdk.StopReasonEndTurn, "interrupted": sdk.StopReasonCancelled, "stopped": sdk.StopReasonMaxTurnRequests,
}

func (b *bridge) Prompt(ctx context.Context, req sdk.PromptRequest) (sdk.PromptResponse, error) {
	s, err := b.session(req.SessionId)
	if err != nil {
		return sdk.PromptResponse{}, refusal(err)
	}
	prompt, images, err := readPrompt(req.Prompt)
	if err != nil {
		return sdk.PromptResponse{}, refusal(err)
	}
	s.prompting.Lock()
	defer s.prompting.Unlock()
	status := "done"
	switch {
	case ctx.Err() != nil:
	case s.isCommand(prompt):
		err = s.command(prompt)
	default:
		status, err = s.turn(ctx, prompt, images)
	}
	if ctx.Err() != nil {
		return sdk.PromptResponse{StopReason: sdk.StopReasonCancelled}, nil
	}
	return sdk.PromptResponse{StopReason: stopReasons[status]}, refusal(err)
}

// readPrompt joins a prompt's blocks. Files that came with it follow the words.
func readPrompt(blocks []sdk.ContentBlock) (prompt string, images [][]byte, err error) {
	var words, files string
	for _, block := range blocks {
		switch {
		case block.Text != nil:
			words += block.Text.Text
		case block.Image != nil:
			data, err := base64.StdEncoding.DecodeString(block.Image.Data)
			if err != nil {
				return "", nil, fault.Invalid.Errorf("invalid image: %w", err)
			}
			words, images = words+" [image] ", append(images, data)
		case block.ResourceLink != nil:
			words += " " + place(block.ResourceLink.Uri) + " "
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			file := block.Resource.Resource.TextResourceContents
			words += " " + place(file.Uri) + " "
			files += "\n\n" + place(file.Uri) + ":\n" + text.Fenced("", file.Text)
		default:
			return "", nil, fault.Invalid.Errorf("ollie takes text, text files and images in a prompt, not sound or other binary data")
		}
	}
	return text.Clean(strings.TrimSpace(strings.TrimSpace(words) + files)), images, nil
}

// place returns a file's URI as the path that tools take, and any other as it is.
func place(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return uri
	} else if u.Fragment != "" {
		return u.Path + " (" + u.Fragment + ")"
	}
	return u.Path
}

// turn runs a prompt, and has shown all of its turn by the time it returns.
func (s *session) turn(ctx context.Context, prompt string, images [][]byte) (status string, err error) {
	s.expect(prompt)
	defer s.expect("")
	// The editor shows the approvals, so they need no notification.
	if err := s.bus.Sessions(s.ctx, "Watch", s.id(), true).Err; err != nil {
		return "", err
	}
	defer func() { note(s.bus.Sessions(s.ctx, "Watch", s.id(), false).Err) }()
	wait := s.bus.Start(s.ctx, client.Sessions+".Ask", s.id(), prompt, client.Options{"notify": false, "images": images})
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		if s.ctx.Err() == nil {
			note(s.interrupt(s.ctx))
		}
	})
	var failure string
	err = wait().Store(&status, new(string), &failure)
	if !stop() {
		<-interrupted // or it could hit the next prompt
	}
	if note(s.catchUp()); status == "error" {
		err = errors.New(failure)
	}
	return status, err
}

// interrupt stops the turn. If that is someone else's, the editor's own prompt
// leaves the queue too, or it would run later, unasked.
func (s *session) interrupt(ctx context.Context) error {
	s.mu.Lock()
	unseen := s.echo
	s.mu.Unlock()
	queue, err := client.Value[[]client.Queued](s.bus.Sessions(ctx, "ListQueue", s.id()))
	for _, queued := range slices.Backward(queue) {
		if unseen != "" && queued.Text == text.Head(unseen, 16<<10) {
			err = s.bus.Sessions(ctx, "Unqueue", s.id(), queued.Seq).Err
			break
		}
	}
	return errors.Join(err, s.bus.Manager(ctx, "Interrupt", s.id()).Err)
}

func (s *session) commands() []client.Command {
	commands, err := client.Value[[]client.Command](s.bus.Sessions(s.ctx, "ListCommands"))
	note(err)
	return commands
}

func (s *session) isCommand(prompt string) bool {
	return strings.HasPrefix(prompt, "/") &&
		slices.ContainsFunc(s.commands(), func(c client.Command) bool { return "/"+c.Name == strings.Fields(prompt)[0] })
}

func (s *session) command(line string) error {
	output, err := client.Value[string](s.bus.Sessions(s.ctx, "Command", s.id(), line))
	if note(s.catchUp()); output != "" {
		s.send(sdk.UpdateAgentMessageText(text.Fenced("", output)))
	}
	return err
}

func (s *session) offerCommands() {
	offered := []sdk.AvailableCommand{}
	for _, c := range s.commands() {
		command := sdk.AvailableCommand{Name: c.Name, Description: c.Help}
		if c.Args != "" {
			command.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: c.Args}}
		}
		offered = append(offered, command)
	}
	s.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: offered}})
}
