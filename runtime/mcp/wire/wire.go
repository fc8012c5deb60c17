// Package wire is what the daemon and ollie-mcp say to each other, in JSON-RPC.
package wire

import "encoding/json"

// The methods. Only one Call runs at a time.
const (
	Open   = "open"   // a Server; replies with its Tools
	Call   = "call"   // a Request; replies with a Result
	Cancel = "cancel" // a notification, about the Call that runs
)

// A Server is a command or a URL.
type Server struct {
	Argv    []string
	Env     map[string]string
	URL     string
	Headers map[string]string
}

// A Tool is one that a server offers.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// A Request calls a tool.
type Request struct {
	Tool string
	Args json.RawMessage
}

// A Result is what a tool gave.
type Result struct {
	Text   string
	Images [][]byte
	Failed bool
	Tools  []Tool // the server's new list, if it has changed
}
