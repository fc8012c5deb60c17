// Package runtime is ollie's core: sessions, their turns, and the events that
// tell front ends what changed. It knows no bus, no 9P and no disk format.
//
// A Manager owns every Session. A session is a conversation with an agent in
// a working directory, and it keeps two accounts of that conversation:
//
//   - The chat is what people read. It is valid UTF-8 with no NUL, it only
//     grows, and an offset into it means the same for ever.
//   - The history is what the model is sent. Compaction and clearing replace
//     it, and every tool call in it has one result.
//
// Whatever a caller can read, or has had acknowledged, is already in the Store.
// Every error has a kind, which package fault defines.
package runtime

import (
	"strings"
	"time"

	"ollie/runtime/tool"
)

// A State is what a session is doing: Idle, Thinking, or "calling:<tool>". It
// has left Idle by the time that Submit returns, and does not pass through
// Idle between queued turns.
type State string

// The states that name no tool.
const (
	Idle     State = "idle"
	Thinking State = "thinking"
)

func calling(tool string) State { return State("calling:" + tool) }

// Tool returns the tool that is being called, if one is.
func (s State) Tool() (string, bool) { return strings.CutPrefix(string(s), "calling:") }

// An EntryKind says what a piece of the chat is.
type EntryKind string

// The kinds of entry. Each Call is followed by its Result or Failure before the
// next Call. Reasoning is an entry, but is not part of the chat's text.
const (
	User      EntryKind = "user"
	Assistant EntryKind = "assistant"
	Reasoning EntryKind = "reasoning"
	Call      EntryKind = "call"
	Result    EntryKind = "result"
	Failure   EntryKind = "failure"
	Notice    EntryKind = "notice"
	Error     EntryKind = "error"
)

// An Entry is a piece of the chat, without its prefix. Assistant and Reasoning
// entries grow, so they may be read in parts that share an Index.
type Entry struct {
	Index  int64
	Kind   EntryKind
	Offset int64 // where the entry starts in the chat
	Text   string
}

// A Status is how a turn ended.
type Status string

// The ways that a turn ends. After any but Done the queue is paused.
const (
	Done        Status = "done"
	Interrupted Status = "interrupted"
	Stopped     Status = "stopped" // by a limit or a hook
	Failed      Status = "error"
)

// An Outcome is the end of a turn.
type Outcome struct {
	Status Status
	Answer string // the model's last message, whole or not
	Err    error  // nil if Done
}

// An Approval is a question that a person must answer before a tool goes on.
type Approval struct {
	ID      string
	Session *Session // the top-level session, where a subagent asks
	Kind    string   // what is asked for, such as network
	Summary string   // the same in words: "use the network"
	Command string   // exactly what would run
	Reason  string   // the model's own words
	Lasting bool     // it can be allowed for the rest of the session
	Expires time.Time
}

// An EventKind says what changed.
type EventKind int

// The kinds of event, with the fields that each sets beyond Session and ID.
const (
	Created EventKind = iota
	Killed
	Renamed          // Text: the old id
	StateChanged     // Text: the new State
	ChatGrew         // End; From: the chat's size before
	TurnFinished     // Outcome, Notify
	Changed          // Text: config, queue, plan, peers or processes
	ProcessDetached  // Process
	ProcessExited    // Process
	ApprovalAsked    // Approval, Notify
	ApprovalResolved // Approval; Text: the answer
)

// An Event says that something changed. It carries no chat text: a reader
// catches up by offset, at its own pace.
type Event struct {
	Kind    EventKind
	Session *Session
	ID      string // the session's id at the time

	Text     string
	From     int64
	End      Mark
	Outcome  Outcome
	Notify   bool // a person should be told
	Process  tool.Process
	Approval Approval
}
