package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"ollie/runtime/text"
)

// A Script is one of the user's tool scripts.
type Script struct {
	Name        string
	Description string
	Args        string
	Path        string
}

var (
	scriptHeader = regexp.MustCompile(`(?i)^(?:#|//|--)\s*(description|args)\s*:\s*(.*)`)
	notInName    = regexp.MustCompile(`[^\w-]`)
)

// Scripts lists the scripts in dir. Each describes itself in its leading comments.
func Scripts(dir string) []Script {
	entries, _ := os.ReadDir(dir)
	var scripts []Script
	for _, e := range entries {
		name := e.Name()
		if strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".meta") || strings.HasSuffix(name, "~") {
			continue
		}
		s := Script{Name: name, Path: filepath.Join(dir, name)}
		if info, err := os.Stat(s.Path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		for line := range strings.Lines(head(s.Path)) {
			if m := scriptHeader.FindStringSubmatch(line); m != nil && strings.EqualFold(m[1], "args") {
				s.Args = cmp.Or(s.Args, strings.TrimSpace(m[2]))
			} else if m != nil {
				s.Description = cmp.Or(s.Description, strings.TrimSpace(m[2]))
			}
		}
		scripts = append(scripts, s)
	}
	return scripts
}

func head(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	data := make([]byte, 4<<10)
	n, _ := f.Read(data)
	return text.Saved(data[:n])
}

// ToolName is the name under which a model sees a script or other outside
// tool: APIs take only letters, digits, _ and -.
func ToolName(name string) string { return notInName.ReplaceAllString(text.Head(name, 64), "_") }

type scriptArgs struct {
	Args  any    `json:"args,omitempty"`
	Stdin string `json:"stdin,omitempty"`
}

// Tool returns the script as a tool.
func (s Script) Tool() Tool {
	description := cmp.Or(s.Description, "The user's script "+s.Name+".")
	if s.Args != "" {
		description += " Arguments: " + s.Args
	}
	var t Tool
	t = define(ToolName(s.Name), description, func(ctx context.Context, h Host, a scriptArgs) (string, error) {
		box, err := h.Box(ctx, None)
		if err != nil {
			return "", err
		}
		return report(h.Exec(ctx, scriptJob(ctx, Job{Box: box, Stdin: strings.NewReader(a.Stdin), Timeout: timeout(0)}, t, a.Args)))
	})
	meta, err := os.ReadFile(s.Path + ".meta")
	if err != nil {
		meta, _ = os.ReadFile(strings.TrimSuffix(s.Path, filepath.Ext(s.Path)) + ".meta")
	}
	t.script, t.Prompt = s.Path, strings.TrimSpace(text.Saved(meta))
	return t
}

// scriptJob makes job run a script. Each of args is one argument, never shell text.
func scriptJob(ctx context.Context, job Job, t Tool, args any) Job {
	job.Argv = []string{t.script}
	// By its #! line, so that a script saved without its executable bit runs.
	first, _, _ := strings.Cut(head(t.script), "\n")
	if interpreter, ok := strings.CutPrefix(first, "#!"); ok {
		job.Argv = append(strings.Fields(interpreter), t.script)
	} else if info, err := os.Stat(t.script); err == nil && info.Mode()&0o100 == 0 {
		job.Argv = []string{"sh", t.script}
	}
	// A shell would take each CR of a file saved on Windows as part of a word.
	if data, _ := os.ReadFile(t.script); bytes.Contains(data, []byte(first+"\r\n")) {
		if argv, cleanUp, err := Program(job.Box, t.script, text.Saved(data)); err == nil {
			job.Argv = argv
			context.AfterFunc(ctx, cleanUp)
		}
	}
	list, ok := args.([]any)
	if !ok && args != nil {
		list = []any{args}
	}
	job.Label = t.Name
	for _, arg := range list {
		word, ok := arg.(string)
		if !ok {
			data, _ := json.Marshal(arg)
			word = string(data)
		}
		job.Argv = append(job.Argv, word)
		job.Label += fmt.Sprintf(" %q", word)
	}
	return job
}
