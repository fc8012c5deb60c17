package tool

import (
	"context"
	"strings"
)

type sendArgs struct {
	Message string `json:"message"`
	Peer    string `json:"peer,omitempty" doc:"The peer's id; leave out to write to all"`
}

func peerSend() Tool {
	return define("peer_send", "Send a message to a linked peer session.", func(_ context.Context, h Host, a sendArgs) (string, error) {
		to, err := h.Send(a.Peer, a.Message)
		if len(to) == 0 {
			return "", err
		}
		return "sent to " + strings.Join(to, ", "), err
	}).prompting("A peer sees nothing of this conversation, and any reply comes as a later message. Do not write only to thank or agree.")
}
