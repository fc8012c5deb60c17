package backend

import (
	"strings"

	"github.com/tidwall/gjson"
)

// A frame is an event with its piece of text cut out. Most servers send each
// token in the same frame, and comparing costs a tenth of parsing.
type frame struct {
	before, after string
	thought       bool
}

// expectMore says that piece is all that the current event adds to the reply.
func (r *receiver) expectMore(piece gjson.Result, thought bool) {
	if end := piece.Index + len(piece.Raw); piece.Index > 0 && end <= len(r.event) && r.event[piece.Index:end] == piece.Raw {
		r.frame = frame{r.event[:piece.Index], r.event[end:], thought}
	}
}

// repeat takes an event that is the known frame around other text, and reports
// whether this is one.
func (r *receiver) repeat(event string) bool {
	rest, starts := strings.CutPrefix(event, r.frame.before)
	rest, ends := strings.CutSuffix(rest, r.frame.after)
	if !starts || !ends || r.frame.before == "" {
		return false
	}
	piece := gjson.Parse(rest)
	if piece.Type != gjson.String || len(piece.Raw) != len(rest) {
		return false
	}
	if r.frame.thought {
		r.emit(piece.Str, "")
	} else {
		r.content(piece.Str)
	}
	return true
}
