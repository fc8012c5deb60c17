package acp

import (
	"context"
	"path/filepath"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"ollie/dbusapi/client"
	"ollie/runtime/text"
)

// titled is how many sessions are listed with their first prompt, which wakes each.
const titled = 50

// ListSessions lists the top-level sessions, newest first.
func (b *bridge) ListSessions(ctx context.Context, req sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	all, err := client.Value[[]client.Session](b.bus.Sessions(ctx, "List"))
	dir := ""
	if req.Cwd != nil {
		if dir, _ = filepath.EvalSymlinks(*req.Cwd); dir == "" {
			dir = *req.Cwd
		}
	}
	list := []sdk.SessionInfo{}
	for _, s := range slices.Backward(all) {
		if s.Parent != "" || dir != "" && s.Cwd != dir {
			continue
		}
		title := s.ID
		var entries []client.Entry
		if len(list) < titled && b.bus.Sessions(ctx, "GetEntries", s.ID, int64(0), int32(4)).Store(&entries, new(int64)) == nil {
			if i := slices.IndexFunc(entries, func(e client.Entry) bool { return e.Kind == "user" }); i >= 0 {
				title = text.Excerpt(entries[i].Text, 80)
			}
		}
		list = append(list, sdk.SessionInfo{SessionId: sdk.SessionId(s.ID), Cwd: s.Cwd, Title: &title})
	}
	return sdk.ListSessionsResponse{Sessions: list}, refusal(err)
}
