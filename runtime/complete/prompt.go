package complete

import (
	"hash/crc32"
	"math"
	"path/filepath"
	"strings"

	"ollie/runtime/backend"
	"ollie/runtime/config"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// front returns the part of a prefix that is sent. A window that slid with each
// key would empty the server's cache. So it starts at the line with the least
// hash in its first half, which stays the same for many lines of typing.
func front(prefix string) string {
	window := text.Tail(prefix, limit.CompletionPrefix)
	if len(window) == len(prefix) {
		return prefix
	}
	const hashed = 64
	start, least := 0, uint32(math.MaxUint32)
	for i := range limit.CompletionPrefix / 2 {
		if window[i] != '\n' {
			continue
		}
		if hash := crc32.ChecksumIEEE([]byte(window[i : i+hashed])); hash < least {
			start, least = i+1, hash
		}
	}
	return window[start:]
}

// back returns the part of a suffix that is sent.
func back(suffix string) string { return head(suffix, limit.CompletionSuffix) }

// extra returns the part of a request's context that is sent.
func extra(context string) string { return head(context, limit.CompletionContext) }

// head returns at most the first n bytes of s, in whole lines where it has any.
func head(s string, n int) string {
	window := text.Head(s, n)
	if end := strings.LastIndexByte(window, '\n'); len(window) < len(s) && end > 0 {
		return window[:end+1]
	}
	return window
}

// A cursor is a place in a file, with the text around it in Unix line ends.
type cursor struct {
	name           string
	prefix, suffix string
	line, rest     string // its own line, before it and after it
	crlf           bool
	unit           string // one level of indentation, or "" if the file shows none
}

func newCursor(name, prefix, suffix string) *cursor {
	c := &cursor{name: name, prefix: text.Saved([]byte(prefix)), suffix: text.Saved([]byte(suffix))}
	both := prefix + suffix
	c.crlf = 2*strings.Count(both, "\r\n") > strings.Count(both, "\n")
	c.line = c.prefix[strings.LastIndexByte(c.prefix, '\n')+1:]
	c.rest, _, _ = strings.Cut(c.suffix, "\n")
	c.unit = indentUnit(c.prefix + c.suffix)
	return c
}

// snippet returns the lines around the cursor, for other files' prompts.
func (c *cursor) snippet() backend.Snippet {
	before := text.Tail(c.prefix, limit.Snippet*3/4)
	if len(before) < len(c.prefix) {
		_, before, _ = strings.Cut(before, "\n")
	}
	return backend.Snippet{Name: c.name, Text: strings.Clone(strings.TrimSpace(before + head(c.suffix, limit.Snippet/4)))}
}

const (
	mark         = "<CURSOR>"
	instructions = "You complete code in an editor. Reply with only the text to insert at " + mark + ", in the file's own style, " +
		"up to the end of the current block at most. Do not repeat the text around it, and do not explain. If nothing is missing, reply with nothing."
)

func (c *cursor) heading() string { return "The file " + c.name + ":" }

// gap returns the request for a model. What changes least comes first.
func (c *cursor) gap(t Target, snippets []backend.Snippet) *backend.Gap {
	var chat, preamble strings.Builder
	comment := commentLeader(c.name)
	for _, s := range snippets {
		chat.WriteString("For reference, from " + s.Name + ":\n" + s.Text + "\n\n")
		preamble.WriteString(comment + "From " + s.Name + ":\n" + comment + strings.ReplaceAll(s.Text, "\n", "\n"+comment) + "\n\n")
	}
	chat.WriteString(c.heading() + "\n" + c.prefix + mark + c.suffix)
	gap := &backend.Gap{
		Prefix: c.prefix, Suffix: c.suffix, Snippets: snippets, Preamble: preamble.String(), MaxTokens: limit.CompletionTokens,
		Chat: backend.Request{
			Model: t.Model, System: instructions, Messages: []backend.Message{{Role: backend.RoleUser, Content: chat.String()}},
			Params: backend.Params{Temperature: new(0.0), MaxTokens: 8 * limit.CompletionTokens}, // with room for reasoning
		},
	}
	if t.Client.Protocol == config.Ollama { // the one protocol in which every model takes this
		gap.Chat.Reasoning, gap.Chat.MaxTokens = "off", limit.CompletionTokens
	}
	if !blank(c.rest) {
		gap.Stop = []string{"\n"}
	}
	return gap
}

func commentLeader(name string) string {
	switch strings.ToLower(filepath.Ext(name)) {
	case "", ".py", ".sh", ".bash", ".zsh", ".rb", ".pl", ".r", ".jl", ".ex", ".exs", ".nix", ".mk", ".cmake", ".yaml", ".yml", ".toml":
		return "# "
	case ".lua", ".sql", ".hs", ".elm":
		return "-- "
	case ".el", ".lisp", ".clj", ".scm":
		return ";; "
	}
	return "// "
}
