package backend

import "strings"

// A thinkFilter separates a leading <think>…</think> from the answer, however
// the text is cut into chunks. Later tags are the answer's own text.
type thinkFilter struct {
	state thinkState
	held  string // text that may yet turn out to be part of a tag
}

type thinkState int

const (
	beforeThink thinkState = iota
	inThink
	afterThink
	inAnswer
)

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
	space      = " \t\r\n"
)

func (f *thinkFilter) split(chunk string) (thought, answer string) {
	if f.state == inAnswer {
		return "", chunk
	}
	rest := f.held + chunk
	f.held = ""
	if f.state == beforeThink {
		start := strings.TrimLeft(rest, space)
		switch {
		case strings.HasPrefix(start, thinkOpen):
			f.state, rest = inThink, start[len(thinkOpen):]
		case strings.HasPrefix(thinkOpen, start):
			f.held = rest
			return "", ""
		default:
			f.state = inAnswer
			return "", rest
		}
	}
	if f.state == inThink {
		var closed bool
		if thought, rest, closed = strings.Cut(rest, thinkClose); !closed {
			if i := strings.LastIndexByte(thought, '<'); i >= 0 && strings.HasPrefix(thinkClose, thought[i:]) {
				thought, f.held = thought[:i], thought[i:]
			}
			return thought, ""
		}
		f.state = afterThink
	}
	if rest = strings.TrimLeft(rest, "\r\n"); rest != "" {
		f.state = inAnswer
	}
	return thought, rest
}

// flush returns what was held back, at the end of the text.
func (f *thinkFilter) flush() (thought, answer string) {
	held := f.held
	f.held = ""
	if f.state == inThink {
		return held, ""
	}
	return "", strings.TrimRight(held, space)
}
