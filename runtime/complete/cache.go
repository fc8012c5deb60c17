package complete

import (
	"slices"
	"strings"

	"ollie/runtime/limit"
)

// A suggestion is a model's answer, with all that it was shown of the request.
type suggestion struct {
	before, after, context string
	whole                  bool // before starts the file
	text                   string
}

func (f *file) remember(s suggestion) {
	// Copies, or a window would keep its whole file in memory.
	s.before, s.after, s.context = strings.Clone(s.before), strings.Clone(s.after), strings.Clone(s.context)
	f.suggestions = slices.Insert(f.suggestions[:min(len(f.suggestions), limit.Suggestions-1)], 0, s)
}

// recall returns what is left of a suggestion that was made here, or that has
// been typed up to here.
func (f *file) recall(req *Request) (string, bool) {
	after, context := back(req.Suffix), extra(req.Context)
	for _, s := range f.suggestions {
		if s.after != after || s.context != context {
			continue
		}
		for typed := range max(len(s.text), 1) {
			before, ok := strings.CutSuffix(req.Prefix, s.text[:typed])
			if ok && (!s.whole || len(before) == len(s.before)) && strings.HasSuffix(before, s.before) {
				return s.text[typed:], true
			}
		}
	}
	return "", false
}
