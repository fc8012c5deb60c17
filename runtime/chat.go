package runtime

import (
	"sort"
	"strings"
	"time"
	"unicode/utf8"

	"ollie/runtime/fault"
	"ollie/runtime/limit"
	"ollie/runtime/text"
)

// layout returns what starts an entry's first line in the chat, and its others.
func (k EntryKind) layout() (prefix, indent string) {
	switch k {
	case Call:
		return "assistant: -> ", ""
	case Result, Failure:
		return "= ", "  "
	case Notice:
		return ":: ", "   "
	case Reasoning:
		return "", ""
	default:
		return string(k) + ": ", ""
	}
}

func (k EntryKind) grows() bool { return k == Assistant || k == Reasoning }

// A stream is the entry that a model is writing.
type stream struct {
	kind    EntryKind // empty between entries
	waiting []byte    // not yet stored, so not yet seen by anyone
	timer   *time.Timer
	err     error // from a write that the timer made

	known, midLine bool // whether the chat lacks its last newline
}

// batchDelay is how long streamed text may wait for more. A write for each
// token would double the cost of a stream.
const batchDelay = 20 * time.Millisecond

// write stores text, as a new entry or as more of the last, and tells the listeners.
func (s *Session) write(kind EntryKind, begin bool, content string) (err error) {
	from := s.journal.End().Chat
	if begin {
		err = s.journal.Begin(kind, content)
	} else {
		err = s.journal.Extend(content)
	}
	if err != nil {
		return errStoring(err)
	}
	if kind != Reasoning {
		s.stream.known, s.stream.midLine = true, content[len(content)-1] != '\n'
	}
	s.emit(Event{Kind: ChatGrew, From: from, End: s.journal.End()})
	return nil
}

// say adds a whole entry to the chat.
func (s *Session) say(kind EntryKind, content string) error {
	if err := s.endStream(); err != nil {
		return err
	}
	if s.turn == nil {
		s.syncSoon()
	}
	prefix, indent := kind.layout()
	content = strings.TrimRight(text.Clean(content), "\n")
	return s.write(kind, true, prefix+strings.ReplaceAll(content, "\n", "\n"+indent)+"\n")
}

// Notice adds a notice to the chat.
func (s *Session) Notice(notice string) error {
	return s.use(func() error { return s.say(Notice, notice) })
}

// extend adds a model's text to the chat. The first piece of an entry is
// written at once, and later ones in batches.
func (s *Session) extend(kind EntryKind, piece string) error {
	st := &s.stream
	if piece = text.Clean(piece); st.kind != kind {
		prefix, _ := kind.layout()
		err := s.endStream()
		if err == nil {
			err = s.write(kind, true, prefix+piece)
		}
		if err == nil {
			st.kind = kind
		}
		return err
	}
	if st.waiting = append(st.waiting, piece...); st.timer == nil {
		st.timer = time.AfterFunc(batchDelay, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			st.err = s.flush()
		})
	}
	return st.err
}

func (s *Session) flush() error {
	st := &s.stream
	if st.timer != nil {
		st.timer.Stop()
		st.timer = nil
	}
	waiting := st.waiting
	if st.waiting = waiting[:0]; len(waiting) == 0 || st.err != nil {
		return st.err
	}
	return s.write(st.kind, false, string(waiting))
}

// endStream finishes the entry that is being written, and its line.
func (s *Session) endStream() error {
	st := &s.stream
	if n := len(st.waiting); n > 0 && st.kind == Assistant && st.waiting[n-1] != '\n' {
		st.waiting = append(st.waiting, '\n')
	}
	err := s.flush()
	st.kind, st.waiting, st.err = "", nil, nil
	if size := s.journal.End().Chat; !st.known && size > 0 && err == nil {
		last := []byte{0}
		err = fault.Storage.Wrap(s.journal.ReadAt(last, size-1, false))
		st.known, st.midLine = err == nil, last[0] != '\n'
	}
	if st.midLine && err == nil {
		err = s.write(Assistant, false, "\n")
	}
	return err
}

// unrecorded returns what the chat shows beyond the history: the text of an
// answer that was cut, and the number of calls that show no result.
func (s *Session) unrecorded() (answer string, calls int, err error) {
	if err := s.endStream(); err != nil {
		return "", 0, err
	}
	for i := s.ledger.Recorded; i < s.journal.End().Index; i++ {
		from, to, err := s.span(i)
		if err != nil {
			return "", 0, err
		}
		switch from.Kind {
		case Call:
			calls = 1
		case Result, Failure:
			calls = 0
		case Assistant:
			e, _, err := s.entry(from, to, 0, limit.Reply*4)
			if err != nil {
				return "", 0, err
			}
			answer += e.Text
		}
	}
	return strings.TrimSuffix(answer, "\n"), calls, nil
}

// End returns the size of the chat.
func (s *Session) End() (end Mark, err error) {
	err = s.view(func() error {
		end = s.journal.End()
		return nil
	})
	return end, err
}

// ReadChat copies the chat's bytes from offset on into p, and returns how many
// there were. It may cut a character in two.
func (s *Session) ReadChat(p []byte, offset int64) (n int, err error) {
	err = s.view(func() error {
		if n = int(min(int64(len(p)), s.journal.End().Chat-offset)); n <= 0 || offset < 0 {
			n = 0
			return nil
		}
		return fault.Storage.Wrap(s.journal.ReadAt(p[:n], offset, false))
	})
	return n, err
}

// Chat returns the chat from offset on: whole characters, up to limit.Page bytes.
func (s *Session) Chat(offset int64) (chat string, err error) {
	err = s.view(func() error {
		size := s.journal.End().Chat
		if offset < 0 || offset > size {
			return fault.Invalid.Errorf("invalid offset %d: the chat has %d bytes", offset, size)
		}
		chat, err = s.text(offset, size, limit.Page, false)
		return err
	})
	return chat, err
}

// text reads whole characters, up to most bytes, from the chat or the reasoning.
func (s *Session) text(from, to int64, most int, reasoning bool) (string, error) {
	data := make([]byte, min(to-from, int64(most)+1))
	if err := s.journal.ReadAt(data, from, reasoning); err != nil {
		return "", fault.Storage.Wrap(err)
	}
	if len(data) > 0 && !utf8.RuneStart(data[0]) {
		return "", fault.Invalid.Errorf("invalid offset: it is inside a character; use one that ollie gave you")
	}
	return text.Head(string(data), most), nil
}

// span returns where an entry starts and ends.
func (s *Session) span(index int64) (from, to Mark, err error) {
	if from, err = s.journal.Mark(index); err == nil {
		to, err = s.journal.Mark(index + 1)
	}
	return from, to, fault.Storage.Wrap(err)
}

// entry reads the entry between two marks, and returns the cursor after what
// it read. Of one that grows it reads from cursor on, and at most room bytes.
func (s *Session) entry(from, to Mark, cursor int64, room int) (Entry, int64, error) {
	prefix, indent := from.Kind.layout()
	size, skip := to.Cursor()-from.Cursor(), int64(len(prefix))
	if from.Kind.grows() {
		skip = max(skip, cursor-from.Cursor())
	} else {
		room = int(size)
	}
	start := from.Chat
	if from.Kind == Reasoning {
		start = from.Reasoning
	}
	skip = min(skip, size)
	content, err := s.text(start+skip, start+size, room, from.Kind == Reasoning)
	next := from.Cursor() + skip + int64(len(content))
	if !from.Kind.grows() {
		content = strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n"+indent, "\n")
	}
	return Entry{Index: from.Index, Kind: from.Kind, Offset: from.Chat, Text: content}, next, err
}

// pageEntries bounds one reply where the caller does not.
const pageEntries = 10_000

// Entries returns up to most entries from a cursor on, and the cursor to go on
// from. 0 is the chat's start. No entries means that there is no more for now.
func (s *Session) Entries(cursor int64, most int) (entries []Entry, next int64, err error) {
	err = s.view(func() error {
		end := s.journal.End()
		if cursor < 0 || cursor > end.Cursor() {
			return fault.Invalid.Errorf("invalid cursor %d: the chat ends at %d", cursor, end.Cursor())
		}
		if most <= 0 || most > pageEntries {
			most = pageEntries
		}
		index := int64(sort.Search(int(end.Index), func(i int) bool {
			after, _ := s.journal.Mark(int64(i) + 1)
			return after.Cursor() > cursor
		}))
		next = cursor
		for ; index < end.Index && len(entries) < most && next-cursor < limit.Page; index++ {
			from, to, err := s.span(index)
			if err != nil {
				return err
			}
			var e Entry
			if e, next, err = s.entry(from, to, next, limit.Page); err != nil {
				return err
			}
			if entries = append(entries, e); next < to.Cursor() {
				break
			}
		}
		return nil
	})
	return entries, next, err
}

// Locate returns where an entry starts. A negative index counts back from the
// end, and one out of range gives the chat's start or end.
func (s *Session) Locate(index int64) (mark Mark, err error) {
	err = s.view(func() error {
		count := s.journal.End().Index
		if index < 0 {
			index += count
		}
		mark, err = s.journal.Mark(min(max(index, 0), count))
		return fault.Storage.Wrap(err)
	})
	return mark, err
}

// AnswerOffset returns the offset just after the latest turn's prompt.
func (s *Session) AnswerOffset() (int64, error) {
	index, err := read(s, func() int64 {
		if s.ledger.Seq == int64(len(s.ledger.Queue)) { // no turn has run
			return 0
		}
		return s.ledger.Started + 1
	})
	if err != nil {
		return 0, err
	}
	mark, err := s.Locate(index)
	return mark.Chat, err
}
