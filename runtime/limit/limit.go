// Package limit states every bound that ollie enforces. docs/limits.md says
// what a user sees at each.
package limit

import "time"

// Sizes, in bytes.
const (
	Prompt        = 4 << 20   // one prompt
	Plan          = 1 << 20   // a session's plan
	Name          = 128       // a session's name
	Page          = 4 << 20   // the chat text in one reply or signal
	Reply         = 16 << 20  // one answer from a model
	ToolResult    = 24 << 10  // what the model sees of one result
	SavedOutput   = 256 << 20 // the file that keeps a longer output
	PipedOutput   = 64 << 20  // what one execute_code step hands to the next
	ProcessOutput = 1 << 20   // what is kept of a detached process's output
	EditedFile    = 64 << 20  // a file that file_edit or file_write changes
	Instructions  = 64 << 10  // one AGENTS.md
	Request       = 32 << 20  // what is written to the file complete
	Note          = 8 << 10   // one memory
	BytesPerEntry = 1 << 10   // a limited volume may hold one file for each of these
)

// Counts.
const (
	Sessions      = 10_000
	Queue         = 1000    // prompts waiting in one session
	Processes     = 64      // detached processes in one session
	Steps         = 200     // tool rounds in a turn, where the profile sets no maxSteps
	StaleRounds   = 5       // tool rounds in a row that only repeat earlier ones
	SubagentDepth = 2       // generations below a top-level session
	Subagents     = 16      // children started in one turn
	PeerMessages  = 20      // messages between agents that one prompt can set off
	HookPrompts   = 10      // prompts in a row from a postTurn hook
	Fids          = 100_000 // files that one 9P connection holds
	Retries       = 4       // further tries of one model request
	Matches       = 200     // lines from file_glob or file_grep
	ScannedDirs   = 20_000  // directories searched for .env files and repositories
	VolumeEntries = 10_000  // files that even the smallest volume may hold
)

// Times. config.yaml can change Stall, Approval and ServerIdle.
const (
	Command    = 2 * time.Minute // a command that gives no timeout
	MaxCommand = time.Hour
	Hook       = time.Minute
	Attach     = 10 * time.Second // for a 9P connection to attach
	KeyCommand = time.Minute
	LoginShell = 5 * time.Second // for it to give its PATH
	Stall      = 5 * time.Minute // silence from a model's server
	RetryAfter = time.Minute     // the longest wait that a server can ask for
	Approval   = 10 * time.Minute
	Idle       = 30 * time.Second // until an unused session gives back its memory and sandbox
)

// Snapshots, for undo.
const (
	SnapshotEntries = 50_000    // files and directories in a tree
	SnapshotTree    = 512 << 20 // bytes in a tree
	SnapshotFile    = 16 << 20  // bytes in a file that can be restored
	SnapshotStore   = 2 << 30   // bytes kept, for all trees
	SnapshotAge     = 7 * 24 * time.Hour
)

// Completion. Sizes are in bytes.
const (
	CompletionPrefix  = 6 << 10 // what a model sees before the cursor; at least half of this
	CompletionSuffix  = 2 << 10 // and after it
	CompletionContext = 4 << 10 // and of a request's context
	EditorWindow      = 8 << 10 // what `ollie lsp` and `ollie complete` give the daemon of each side
	Snippet           = 1 << 10 // one piece of another file
	Snippets          = 3       // in one prompt
	CompletedFiles    = 32      // files whose suggestions are remembered
	Suggestions       = 16      // remembered for one file
	CompletionTokens  = 128
	CompletionLines   = 16
	Completion        = 20 * time.Second
)

// Images, MCP servers and language servers. Sizes are in bytes.
const (
	ImageFile   = 20 << 20 // as it is given
	ImagePixels = 64_000_000
	Image       = 1 << 20         // as it is stored and sent
	ImageSide   = 1568            // pixels; servers shrink a larger one themselves
	Images      = 8               // in one prompt or result
	KeptImages  = 16              // in a history
	MCPTools    = 100             // of one server; OpenAI takes 128 in all
	MCPCall     = 2 * time.Minute // where the server's config gives no timeout
	LSPCall     = time.Minute
	LSPEdit     = 3 * time.Second // for the errors before an edit, and again for those after
	NewErrors   = 20              // listed after an edit
	SourceFile  = 4 << 20
	ServerIdle  = 10 * time.Minute // until an unused server of either kind is stopped
)
