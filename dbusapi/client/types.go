package client

// The names on the bus.
const (
	BusName   = "org.ollie.SessionManager"
	Path      = "/org/ollie/SessionManager"
	Manager   = "org.ollie.SessionManager" // the fixed interface
	Sessions  = "org.ollie.Sessions1"      // the typed one
	ErrPrefix = Manager + ".Error."
)

// The records of org.ollie.Sessions1. introspection/ describes their fields.

// A Session is one row of List.
type Session struct {
	ID      string `json:"id"`
	State   string `json:"state"`
	Cwd     string `json:"cwd"`
	Backend string `json:"backend"`
	Model   string `json:"model"`
	Agent   string `json:"agent"`
	Parent  string `json:"parent"`
	Created int64  `json:"created"`
}

// An Entry is a piece of a chat.
type Entry struct {
	Index  int64  `json:"index"`
	Kind   string `json:"kind"`
	Offset int64  `json:"offset"`
	Text   string `json:"text"`
}

// An Outcome is how a turn ended.
type Outcome struct {
	Status string `json:"status"`
	Answer string `json:"answer"`
	Error  string `json:"error,omitempty"`
}

// An Approval is a question for a person.
type Approval struct {
	ID      string `json:"id"`
	Session string `json:"session"`
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
	Command string `json:"command"`
	Reason  string `json:"reason"`
	Lasting bool   `json:"lasting"`
	Expires int64  `json:"expires"`
}

// A Queued is a prompt that waits.
type Queued struct {
	Seq  int64  `json:"seq"`
	Text string `json:"text"`
}

// An Agent is a profile that a session can take.
type Agent struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Problem     string `json:"problem,omitempty"`
}

// A Command is a slash command.
type Command struct {
	Name string `json:"name"`
	Args string `json:"args"`
	Help string `json:"help"`
}

// A Volume is a declared volume. Limit is -1 for none.
type Volume struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Access string `json:"access"`
	Used   int64  `json:"used"`
	Limit  int64  `json:"limit"`
	Path   string `json:"path"`
}

// A Turn is one of a session's turns.
type Turn struct {
	Number int32  `json:"number"`
	Prompt string `json:"prompt"`
	Files  int32  `json:"files"`
}

// A Hit is a line that Search found. One of Session and Transcript is empty.
type Hit struct {
	Session    string `json:"session,omitempty"`
	Transcript string `json:"transcript,omitempty"`
	Line       int64  `json:"line"`
	Text       string `json:"text"`
}

// A Finding is one check of Diagnose.
type Finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// An MCPServer is a command with its arguments and environment, or a URL with its headers.
type MCPServer struct {
	Name, Command string
	Args          []string
	Env           map[string]string
	URL           string
	Headers       map[string]string
}
