package runtime

import (
	"errors"
	"io"
	"time"

	"ollie/runtime/backend"
	"ollie/runtime/snapshot"
	"ollie/runtime/tool"
)

// A Store keeps sessions across restarts.
type Store interface {
	// Load returns every session that can be read, and a message for each
	// that cannot.
	Load() (sessions []Stored, problems []string, err error)
	Create(id string, meta Meta) (Journal, error)
}

// Stored is a session as Load finds it.
type Stored struct {
	ID      string
	Meta    Meta
	Journal Journal
}

// ErrSetAside is in the chain of an error from Open or Replay when the session proved
// unreadable, and was moved out of the store whole.
var ErrSetAside = errors.New("the session was set aside")

// A Journal is one session's storage. A write that returns nil survives the
// death of the process; one that fails leaves nothing behind. Only Sync may be
// called concurrently with the other methods.
type Journal interface {
	SaveMeta(Meta) error
	Rename(id string) error

	// OpenChat gives the chat's text as it is now, to be read without the lock.
	OpenChat() (io.ReadCloser, error)

	// Open repairs what a crash tore, and reports whether the last record is
	// Settled. The methods below need an open Journal.
	Open() (settled bool, err error)
	// Replay gives apply every record, or those from the last OpReset on.
	Replay(all bool, apply func(Record)) error
	Append(Record) error
	// Begin starts an entry of the chat with some text, and Extend adds to it.
	Begin(kind EntryKind, text string) error
	Extend(text string) error
	// Mark returns where an entry starts, and End where the next one will.
	Mark(index int64) (Mark, error)
	End() Mark
	// ReadAt fills p from the chat's text, or from the reasoning.
	ReadAt(p []byte, offset int64, reasoning bool) error

	// Sync makes all that was written survive a power cut.
	Sync() error
	// Close gives back the Journal's resources until the next Open.
	Close()
	// Remove saves the chat as a transcript in dir, if one is given, and then deletes the session.
	Remove(dir string) error
}

// A Mark is a place in the chat.
type Mark struct {
	Index     int64
	Kind      EntryKind
	Chat      int64 // bytes of chat text before it
	Reasoning int64 // bytes of reasoning before it
}

// Cursor is the Mark as one number, which only grows.
func (m Mark) Cursor() int64 { return m.Chat + m.Reasoning }

// Meta is the part of a session that stays in memory. It changes rarely.
type Meta struct {
	Key     string    `json:"key"` // the first id, by which others refer to it across renames
	Created time.Time `json:"created"`
	Cwd     string    `json:"cwd"`
	Backend string    `json:"backend"`
	Model   string    `json:"model"`
	Agent   string    `json:"agent"`
	backend.Params
	Workflow  string            `json:"workflow,omitempty"`
	MaxCost   float64           `json:"maxCost,omitempty"`
	Quiet     bool              `json:"quiet,omitempty"`
	Strict    bool              `json:"strict,omitempty"`
	Yolo      bool              `json:"yolo,omitempty"`
	Transient bool              `json:"transient,omitempty"`
	Copilot   bool              `json:"copilot,omitempty"` // it counts the completions in its directory
	Parent    string            `json:"parent,omitempty"`
	Peers     []string          `json:"peers,omitempty"`
	Tools     []string          `json:"tools,omitempty"` // loaded beyond the profile's
	Grants    []tool.Elevation  `json:"grants,omitempty"`
	Vars      map[string]string `json:"vars,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
}

// An Op is a kind of Record.
type Op string

// The ops, with the fields that each sets. Ledger.apply gives their meaning.
const (
	OpTurn    Op = "turn"    // Prompt; Text: the rules put before it
	OpRetract Op = "retract" // a hook refused the turn's prompt
	OpMessage Op = "message" // Message; Usage, if the model wrote it
	OpRetry   Op = "retry"   // the text streamed so far is void
	OpEnd     Op = "end"
	OpUsage   Op = "usage"   // Usage
	OpQueue   Op = "queue"   // Prompt
	OpUnqueue Op = "unqueue" // Prompt, with its Seq alone
	OpSteer   Op = "steer"   // Text
	OpSteered Op = "steered" // the steering joins the history
	OpPlan    Op = "plan"    // Text
	OpRead    Op = "read"    // Path; Text: its stamp
	OpGoal    Op = "goal"    // Text; Path: the workflow that starts, if one does
	OpGoalEnd Op = "goalEnd" // the reports that it held leave the queue
	OpChanged Op = "changed" // Path: a directory; Changes to it, or Text: why they are unknown
	OpBlind   Op = "blind"   // the model refused the images, which leave the history
	OpReset   Op = "reset"   // Ledger: all of it, anew; Text: undo or redo, if it is one
)

// A Record is one change to a session's Ledger.
type Record struct {
	Op      Op                `json:"op"`
	Entries int64             `json:"entries"`           // in the chat, when it was written
	Settled bool              `json:"settled,omitempty"` // after it no turn or workflow is open
	Changes []snapshot.Change `json:"changes,omitempty"`
	Prompt  *Prompt           `json:"prompt,omitempty"`
	Message *backend.Message  `json:"message,omitempty"`
	Usage   *backend.Usage    `json:"usage,omitempty"`
	Path    string            `json:"path,omitempty"`
	Text    string            `json:"text,omitempty"`
	Ledger  *Ledger           `json:"ledger,omitempty"`
}

// A Prompt is a message that starts a turn.
type Prompt struct {
	Seq  int64  `json:"seq"` // its number in the session
	Text string `json:"text,omitempty"`
	From string `json:"from,omitempty"` // the key of the peer that sent it

	Images []backend.Image `json:"images,omitempty"`
}

// Valid reports whether r has what its op needs.
func (r Record) Valid() bool {
	switch r.Op {
	case OpTurn, OpQueue, OpUnqueue:
		return r.Prompt != nil
	case OpMessage:
		return r.Message != nil
	case OpReset:
		return r.Ledger != nil
	}
	return r.Op != ""
}
