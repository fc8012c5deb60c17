// Package acp lets an editor chat with the daemon's sessions, by version 1 of
// the Agent Client Protocol. It keeps nothing but its place in each chat.
package acp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"maps"
	"runtime/debug"
	"slices"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/godbus/dbus/v5"

	"ollie/dbusapi/client"
	"ollie/runtime/fault"
)

type bridge struct {
	ctx     context.Context // ends when the editor leaves
	bus     *client.Client
	options client.Options
	out     io.Writer
	editor  func() *sdk.AgentSideConnection

	mu       sync.Mutex
	sessions map[sdk.SessionId]*session
	unnamed  []*session // new ones, whose ids the editor has not been sent yet
}

// Serve speaks to an editor until it leaves. Its sessions, which are made with
// options, and their turns go on.
func Serve(ctx context.Context, bus *client.Client, options client.Options, in io.Reader, out io.Writer) error {
	signals, err := bus.Signals(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b := &bridge{ctx: ctx, bus: bus, options: options, out: out, sessions: map[sdk.SessionId]*session{}}
	b.editor = sync.OnceValue(func() *sdk.AgentSideConnection { return sdk.NewAgentSideConnection(b, b, input{in, cancel}) })
	for {
		select {
		case <-b.editor().Done():
			return nil
		case <-ctx.Done():
			return nil
		case signal, open := <-signals:
			if !open {
				return errors.New("the session bus has gone")
			}
			b.hear(signal)
		}
	}
}

// An input says that the editor has left before the SDK cancels its prompts,
// so that leaving is not taken for a wish to interrupt them.
type input struct {
	io.Reader
	left func()
}

func (i input) Read(p []byte) (int, error) {
	n, err := i.Reader.Read(p)
	if err != nil {
		i.left()
	}
	return n, err
}

// Write sends the editor a message. Editors drop news of a session that they do
// not know, so a new one's commands follow the reply that names it.
func (b *bridge) Write(message []byte) (int, error) {
	n, err := b.out.Write(message)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unnamed = slices.DeleteFunc(b.unnamed, func(s *session) bool {
		named := bytes.Contains(message, []byte(s.handle)) && bytes.Contains(message, []byte(`"result"`))
		if named {
			go s.offerCommands()
		}
		return named
	})
	return n, err
}

// hear passes a signal to the sessions that it is about.
func (b *bridge) hear(signal *dbus.Signal) {
	b.mu.Lock()
	sessions := slices.Collect(maps.Values(b.sessions))
	b.mu.Unlock()
	for _, s := range sessions {
		if len(signal.Body) < 2 || signal.Body[0] != s.id() {
			continue
		}
		second, _ := signal.Body[1].(string)
		var approval client.Approval
		switch signal.Name {
		case client.Manager + ".SessionRenamed":
			s.name.Store(second)
			fallthrough
		case client.Sessions + ".EntriesChanged", client.Manager + ".StateChanged":
			note(s.catchUp())
		case client.Sessions + ".ApprovalRequested":
			if dbus.Store(signal.Body[1:], &approval) == nil {
				note(s.catchUp())
				s.askPermission(approval)
			}
		case client.Sessions + ".ApprovalResolved":
			s.withdraw(second)
		}
	}
}

// note logs a failure that no request is waiting to hear of. Editors keep stderr.
func note(err error) {
	if err != nil && fault.KindOf(err) != fault.NotFound && !errors.Is(err, context.Canceled) {
		log.Print(err)
	}
}

// refusal gives an error the protocol's code, with its text where editors show it.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	code := -32603
	switch fault.KindOf(err) {
	case fault.NotFound:
		code = -32002
	case fault.Invalid, fault.Limit:
		code = -32602
	}
	return sdk.NewRequestError(code, err.Error(), nil)
}

func (b *bridge) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	info := &sdk.Implementation{Name: "ollie"}
	if build, ok := debug.ReadBuildInfo(); ok {
		info.Version = build.Main.Version
	}
	return sdk.InitializeResponse{
		ProtocolVersion: 1, AgentInfo: info, AuthMethods: []sdk.AuthMethod{},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:         true,
			PromptCapabilities:  sdk.PromptCapabilities{EmbeddedContext: true, Image: true},
			McpCapabilities:     sdk.McpCapabilities{Http: true},
			SessionCapabilities: sdk.SessionCapabilities{List: new(sdk.SessionListCapabilities)},
		},
	}, nil
}

func (b *bridge) NewSession(ctx context.Context, req sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	id, err := client.Value[string](b.bus.Sessions(ctx, "Create", req.Cwd, b.options))
	if err != nil {
		return sdk.NewSessionResponse{}, refusal(err)
	}
	if err := b.passServers(ctx, id, req.McpServers); err != nil {
		note(b.bus.Manager(ctx, "KillSession", id).Err)
		return sdk.NewSessionResponse{}, refusal(err)
	}
	s := b.follow(id, req.Cwd)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unnamed = append(b.unnamed, s)
	return sdk.NewSessionResponse{SessionId: s.handle}, nil
}

// follow starts to show a session, from the start of its chat.
func (b *bridge) follow(id, cwd string) *session {
	s := &session{bridge: b, handle: sdk.SessionId(id), cwd: cwd}
	s.name.Store(id)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sessions[s.handle] = s
	return s
}

func (b *bridge) session(handle sdk.SessionId) (*session, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.sessions[handle]; s != nil {
		return s, nil
	}
	return nil, fault.NotFound.Errorf("session %.200q is not open; make or load it first", handle)
}

func (b *bridge) LoadSession(ctx context.Context, req sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	all, err := client.Value[[]client.Session](b.bus.Sessions(ctx, "List"))
	i := slices.IndexFunc(all, func(s client.Session) bool { return s.ID == string(req.SessionId) })
	if err == nil && i < 0 {
		err = fault.NotFound.Errorf("session %.200q not found; `ollie ls` lists the sessions", req.SessionId)
	}
	if err == nil {
		err = b.passServers(ctx, all[i].ID, req.McpServers)
	}
	if err == nil {
		err = b.follow(all[i].ID, all[i].Cwd).replay()
	}
	return sdk.LoadSessionResponse{}, refusal(err)
}

func (b *bridge) Cancel(ctx context.Context, req sdk.CancelNotification) error {
	s, err := b.session(req.SessionId)
	if err != nil {
		return err
	}
	return s.interrupt(ctx)
}
