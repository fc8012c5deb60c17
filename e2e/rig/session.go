package rig

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"

	"ollie/dbusapi/client"
)

// A Session is a session, as a client on the bus has it.
type Session struct {
	ID string
	r  *Rig
}

// Call calls a method of the fixed interface.
func (r *Rig) Call(method string, args ...any) client.Reply {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	return r.Bus.Manager(ctx, method, args...)
}

// Typed calls a method of org.ollie.Sessions1.
func (r *Rig) Typed(method string, args ...any) client.Reply {
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	defer cancel()
	return r.Bus.Sessions(ctx, method, args...)
}

// Get returns the one value of a reply that must not fail.
func Get[T any](r *Rig, reply client.Reply) T {
	r.TB.Helper()
	v, err := client.Value[T](reply)
	Must(r.TB, err)
	return v
}

// Session makes a session in the project. options are Create's, as names and
// values in turn; "cwd" is one too.
func (r *Rig) Session(options ...any) *Session {
	r.TB.Helper()
	opts := client.Options{"cwd": r.Work}
	for pair := range slices.Chunk(options, 2) {
		opts[pair[0].(string)] = pair[1]
	}
	cwd := opts["cwd"]
	maps.DeleteFunc(opts, func(name string, _ any) bool { return name == "cwd" })
	return r.Existing(Get[string](r, r.Typed("Create", cwd, opts)))
}

// Existing returns the session with this id.
func (r *Rig) Existing(id string) *Session { return &Session{id, r} }

// Agent makes a session whose profile is this JSON.
func (r *Rig) Agent(profile string, options ...any) *Session {
	r.TB.Helper()
	r.Config("agents/tested.json", profile)
	return r.Session(append(options, "agent", "tested")...)
}

// Call calls a method of the fixed interface on the session.
func (s *Session) Call(method string, args ...any) client.Reply {
	return s.r.Call(method, append([]any{s.ID}, args...)...)
}

// Typed calls a method of org.ollie.Sessions1 on the session.
func (s *Session) Typed(method string, args ...any) client.Reply {
	return s.r.Typed(method, append([]any{s.ID}, args...)...)
}

// Get returns the string that a method gives.
func (s *Session) Get(method string, args ...any) string {
	s.r.TB.Helper()
	return Get[string](s.r, s.Call(method, args...))
}

// Do returns the boolean that a method gives.
func (s *Session) Do(method string, args ...any) bool {
	s.r.TB.Helper()
	return Get[bool](s.r, s.Call(method, args...))
}

// Command runs a slash command.
func (s *Session) Command(line string) string {
	s.r.TB.Helper()
	return Get[string](s.r, s.Typed("Command", line))
}

// Ask runs a turn, after queueing replies for the model.
func (s *Session) Ask(prompt string, replies ...Reply) (o client.Outcome) {
	s.r.TB.Helper()
	s.r.Model.Script(replies...)
	Must(s.r.TB, s.Typed("Ask", prompt, client.Options{}).Store(&o.Status, &o.Answer, &o.Error))
	return o
}

// Submit starts a turn, after queueing replies for the model.
func (s *Session) Submit(prompt string, replies ...Reply) {
	s.r.TB.Helper()
	s.r.Model.Script(replies...)
	s.Do("Submit", prompt)
}

// Tool has the model call a tool, and returns the result as the model got it.
func (s *Session) Tool(name string, args ...any) string {
	s.r.TB.Helper()
	if o := s.Ask("use "+name, Use(name, args...), Say("done")); o.Status != "done" {
		s.r.TB.Fatalf("the turn ended with %+v", o)
	}
	return s.r.Model.Last().Last().Content
}

// Shell is Tool for a shell command.
func (s *Session) Shell(command string) string {
	s.r.TB.Helper()
	return s.Tool("shell", "command", command)
}

// Chat returns the whole chat.
func (s *Session) Chat() string {
	s.r.TB.Helper()
	var chat strings.Builder
	for offset, page := int64(0), "-"; page != ""; chat.WriteString(page) {
		Must(s.r.TB, s.Call("GetChat", offset).Store(&page, &offset))
	}
	return chat.String()
}

// Entries returns the whole chat as entries.
func (s *Session) Entries() (entries []client.Entry) {
	s.r.TB.Helper()
	_, err := s.r.Bus.Entries(context.Background(), s.ID, 0, func(e client.Entry) { entries = append(entries, e) })
	Must(s.r.TB, err)
	return entries
}

// Await waits until the session is in a state.
func (s *Session) Await(state string) {
	s.r.TB.Helper()
	s.r.Until("the session is "+state, func() bool { return s.Get("GetState") == state })
}

// AwaitChat waits until the chat holds some text.
func (s *Session) AwaitChat(part string) {
	s.r.TB.Helper()
	s.r.Until("the chat has "+part, func() bool { return strings.Contains(s.Chat(), part) })
}

// Signals is a client that listens to the daemon.
type Signals struct {
	C <-chan *dbus.Signal
	r *Rig
}

// Listen starts listening, on a connection of its own.
func (r *Rig) Listen() *Signals {
	signals, err := r.Dial().Signals(context.Background())
	Must(r.TB, err)
	return &Signals{signals, r}
}

// Next waits for a signal with one of these names, and passes over the others.
func (s *Signals) Next(names ...string) (name string, body []any) {
	s.r.TB.Helper()
	for timeout := time.After(Patience); ; {
		select {
		case signal := <-s.C:
			if name = signal.Name[strings.LastIndexByte(signal.Name, '.')+1:]; slices.Contains(names, name) {
				return name, signal.Body
			}
		case <-timeout:
			s.r.TB.Fatalf("no signal %v came", names)
		}
	}
}

// Body is Next for one name.
func (s *Signals) Body(name string) []any {
	s.r.TB.Helper()
	_, body := s.Next(name)
	return body
}

// Approval waits for the next question.
func (s *Signals) Approval() (a client.Approval) {
	s.r.TB.Helper()
	Must(s.r.TB, dbus.Store(s.Body("ApprovalRequested"), new(string), &a))
	return a
}
