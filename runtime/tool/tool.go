// Package tool holds the tools that an agent can call, one to a file.
package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"ollie/runtime/backend"
	"ollie/runtime/lsp"
	"ollie/runtime/sandbox"
)

// A Tool is something that a model can call.
type Tool struct {
	backend.Tool
	Prompt string // its part of the system prompt
	Reads  bool   // it changes nothing, so it can run beside other such calls
	// Run returns the result for the model. With an error, the result is the
	// output so far.
	Run func(ctx context.Context, h Host, args json.RawMessage) (string, error)

	script string                                        // the path of a tool script
	inside func(context.Context, *visit) (string, error) // the part of a file tool that runs in the sandbox
}

// A Host is the session that a tool works for, during a turn.
type Host interface {
	// Box returns the session's sandbox, with an approved elevation or none.
	Box(ctx context.Context, e Elevation) (*sandbox.Box, error)
	// Approve asks a person. It returns nil if they allow it.
	Approve(ctx context.Context, e Elevation, command, reason string) error
	// Exec runs a job, which a person may detach while it runs.
	Exec(ctx context.Context, job Job) (Exit, error)
	// Call runs another tool as if the model had called it.
	Call(ctx context.Context, name string, args json.RawMessage) (string, error)
	// Strict reports whether code that the model wrote is refused.
	Strict() bool

	// Stamp and SetStamp keep the hash of each file as the model last saw it.
	Stamp(path string) string
	SetStamp(path, stamp string) error

	Processes() []Process
	ProcessOutput(pid int) (string, error)
	Signal(pid int, signal string) (bool, error)

	// Show adds an image to the result of the call that ctx belongs to, and
	// returns the words that stand for it.
	Show(ctx context.Context, image backend.Image) (string, error)
	// Screenshot and Open use the desktop, if a person allows it.
	Screenshot(ctx context.Context, reason string) ([]byte, error)
	Open(ctx context.Context, target, reason string) error
	LanguageServers() *lsp.Set

	Plan() (string, error)
	SetPlan(plan string) error
	MemoryFile() string
	Mounts() (string, error)
	Skill(name string) (string, error)
	// Find returns a tool that the session may use, and Load adds it to those
	// that the model is offered.
	Find(name string) (Tool, error)
	Load(name string) error
	Send(peer, message string) (to []string, err error)
	Spawn(ctx context.Context, agent, task string) (answer string, err error)
}

// An Elevation is more access than the sandbox gives.
type Elevation string

// The elevations.
const (
	None    Elevation = ""
	Network Elevation = "network"
	Git     Elevation = "git"
	Full    Elevation = "full"
)

// A Job is a command for Host.Exec.
type Job struct {
	Box        *sandbox.Box
	Label      string // the command as a person would read it
	Argv       []string
	Elevation  Elevation
	Stdin      io.Reader
	Stdout     io.Writer // nil to put it in the Exit's Output, with stderr
	Timeout    time.Duration
	Background bool
}

// An Exit is how a Job left the turn.
type Exit struct {
	Output   string
	Code     int
	Detached int // the pid of a process that still runs
}

// A Process is a detached process.
type Process struct {
	PID     int
	Command string
	Started time.Time
	Running bool
	Exit    int
}

// Status is "running" or "exited(N)".
func (p Process) Status() string {
	if p.Running {
		return "running"
	}
	return fmt.Sprintf("exited(%d)", p.Exit)
}

// Builtin returns the tools that ollie ships.
func Builtin() []Tool {
	return []Tool{
		shell(), fileRead(), fileWrite(), fileEdit(), fileGlob(), fileGrep(), executeCode(), process(),
		memoryRemember(), memoryRecall(), plan(), skill(), toolLoad(), peerSend(), subagentSpawn(), fsInfo(),
		lspDiagnostics(), lspSymbols(), guiScreenshot(), guiOpen(),
		lspLocate("definition", "Find where a symbol is defined."), lspLocate("references", "Find every use of a symbol."),
	}
}

// define makes a tool from a function on a struct of arguments. The struct's
// tags give the schema: `json` the name, which is required unless omitempty;
// `doc` a description; and `enum` the values.
func define[A any](name, description string, run func(context.Context, Host, A) (string, error)) Tool {
	schema, _ := json.Marshal(schemaOf(reflect.TypeFor[A]()))
	return Tool{
		Tool: backend.Tool{Name: name, Description: description, Schema: schema},
		Run: func(ctx context.Context, h Host, raw json.RawMessage) (string, error) {
			var args A
			if err := decode(raw, schema, &args); err != nil {
				return "", err
			}
			return run(ctx, h, args)
		},
	}
}

func (t Tool) reading() Tool {
	t.Reads = true
	return t
}

func (t Tool) prompting(prompt string) Tool {
	t.Prompt = prompt
	return t
}

type schema struct {
	Type        string            `json:"type,omitempty"`
	Description string            `json:"description,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitzero"`
	Required    []string          `json:"required,omitempty"`
}

func schemaOf(t reflect.Type) schema {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Bool:
		return schema{Type: "boolean"}
	case reflect.Int:
		return schema{Type: "integer"}
	case reflect.Float64:
		return schema{Type: "number"}
	case reflect.Slice:
		return schema{Type: "array", Items: new(schemaOf(t.Elem()))}
	case reflect.Struct:
		s := schema{Type: "object", Properties: map[string]schema{}}
		for _, f := range reflect.VisibleFields(t) {
			name, optional := strings.CutSuffix(f.Tag.Get("json"), ",omitempty")
			if name == "" {
				continue
			}
			property := schemaOf(f.Type)
			property.Description, property.Enum = f.Tag.Get("doc"), strings.Fields(f.Tag.Get("enum"))
			if s.Properties[name] = property; !optional {
				s.Required = append(s.Required, name)
			}
		}
		return s
	case reflect.Interface:
		return schema{Type: "array", Items: &schema{Type: "string"}}
	default:
		return schema{Type: "string"}
	}
}

// decode checks raw against schema, and fills args from it. Small models quote
// numbers and booleans, and send "" for what they mean to leave out.
func decode(raw, schema json.RawMessage, args any) error {
	for _, name := range gjson.GetBytes(schema, "required").Array() {
		if gjson.GetBytes(raw, name.Str).Type == gjson.Null {
			return fmt.Errorf("the argument %q is missing; the arguments are %s", name.Str, gjson.GetBytes(schema, "properties.@keys").Raw)
		}
	}
	for name, property := range gjson.GetBytes(schema, "properties").ForEach {
		value := gjson.GetBytes(raw, name.Str)
		if value.Type != gjson.String {
			continue
		}
		enum := property.Get("enum")
		if enum.Exists() && value.Str != "" && !slices.ContainsFunc(enum.Array(), func(v gjson.Result) bool { return v.Str == value.Str }) {
			return fmt.Errorf("the argument %q must be one of %s, or left out", name.Str, enum.Raw)
		}
		if unquoted := cmp.Or(value.Str, "null"); property.Get("type").Str != "string" && gjson.Valid(unquoted) {
			raw, _ = sjson.SetRawBytes(raw, name.Str, []byte(unquoted))
		}
	}
	err := json.Unmarshal(raw, args)
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("the argument %s must be of type %s, not %s", strconv.Quote(e.Field), schemaOf(e.Type).Type, e.Value)
	}
	return err
}
