package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"ollie/dbusapi/client"
	"ollie/runtime/text"
)

var toolKinds = map[string]sdk.ToolKind{
	"shell": sdk.ToolKindExecute, "execute_code": sdk.ToolKindExecute, "process": sdk.ToolKindExecute,
	"file_read": sdk.ToolKindRead, "file_write": sdk.ToolKindEdit, "file_edit": sdk.ToolKindEdit,
	"file_glob": sdk.ToolKindSearch, "file_grep": sdk.ToolKindSearch, "memory_recall": sdk.ToolKindSearch, "plan": sdk.ToolKindThink,
}

// A toolCall is a call entry of the chat.
type toolCall struct {
	id   sdk.ToolCallId
	tool string
	args gjson.Result
	path string // absolute, if it names a file
}

func parseCall(e client.Entry, cwd string) toolCall {
	tool, args, _ := strings.Cut(e.Text, "(")
	c := toolCall{id: sdk.ToolCallId(fmt.Sprint("call-", e.Index)), tool: tool, args: gjson.Parse(strings.TrimSuffix(args, ")"))}
	if c.path = c.arg("path"); c.path != "" && !filepath.IsAbs(c.path) {
		c.path = filepath.Join(cwd, c.path)
	}
	return c
}

func (c toolCall) arg(name string) string { return c.args.Get(name).Str }

func (c toolCall) started() sdk.SessionUpdate {
	title := cmp.Or(c.arg("command"), c.tool+" "+cmp.Or(c.arg("pattern"), c.arg("path"), c.arg("name")))
	options := []sdk.ToolCallStartOpt{
		sdk.WithStartKind(cmp.Or(toolKinds[c.tool], sdk.ToolKindOther)), sdk.WithStartStatus(sdk.ToolCallStatusInProgress),
	}
	if gjson.Valid(c.args.Raw) {
		options = append(options, sdk.WithStartRawInput(json.RawMessage(c.args.Raw)))
	}
	if c.path != "" {
		options = append(options, sdk.WithStartLocations([]sdk.ToolCallLocation{{Path: c.path}}))
	}
	if diff := c.diff(); diff != nil {
		options = append(options, sdk.WithStartContent(diff))
	}
	return sdk.StartToolCall(c.id, text.Printable(text.Excerpt(title, 200)), options...)
}

// diff is what the call changes, as far as its arguments say.
func (c toolCall) diff() []sdk.ToolCallContent {
	switch c.tool {
	case "file_edit":
		return []sdk.ToolCallContent{sdk.ToolDiffContent(c.path, c.arg("new"), c.arg("old"))}
	case "file_write":
		return []sdk.ToolCallContent{sdk.ToolDiffContent(c.path, c.arg("content"))}
	}
	return nil
}

func (c toolCall) ended(output string, failed bool) sdk.SessionUpdate {
	status, content := sdk.ToolCallStatusCompleted, []sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(text.Fenced("", output)))}
	if failed {
		status = sdk.ToolCallStatusFailed
	} else {
		content = append(c.diff(), content...)
	}
	return sdk.UpdateToolCall(c.id, sdk.WithUpdateStatus(status), sdk.WithUpdateContent(content))
}

// question shows exactly what would run, which for a subagent is not this call's own command.
func (c toolCall) question(a client.Approval) sdk.ToolCallUpdate {
	return sdk.ToolCallUpdate{
		ToolCallId: c.id,
		Title:      sdk.PatchSet("Asks to " + a.Summary + ": " + text.Printable(text.Excerpt(a.Command, 200))),
		Content: sdk.PatchSet([]sdk.ToolCallContent{
			sdk.ToolContent(sdk.TextBlock(text.Fenced("", text.Printable(a.Command)) + "The agent's reason:\n" + text.Fenced("", text.Printable(a.Reason)))),
		}),
	}
}
