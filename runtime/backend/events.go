package backend

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/tidwall/gjson"

	"ollie/runtime/limit"
)

// An eventScanner reads JSON objects from server-sent events or JSON lines.
// It is the one place where a stream's framing is read.
type eventScanner struct {
	lines *bufio.Scanner
	other []byte // the start of whatever was not an event
	seen  bool
}

func scanEvents(r io.Reader) *eventScanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 8<<10), limit.Reply)
	return &eventScanner{lines: lines}
}

// next returns the next object, good until the next call, or io.EOF. An error
// that the server sent as an event, or in place of the stream, is an *Error.
func (s *eventScanner) next() ([]byte, error) {
	for s.lines.Scan() {
		line := s.lines.Bytes()
		data, framed := bytes.CutPrefix(line, []byte("data:"))
		data = bytes.TrimSpace(data)
		switch {
		case len(data) == 0 || line[0] == ':' || bytes.HasPrefix(line, []byte("event:")):
		case framed && string(data) == "[DONE]":
			return nil, io.EOF
		case data[0] == '{' && data[len(data)-1] == '}' && (framed || line[0] == '{'):
			s.seen = true
			return data, eventError(data)
		case !framed && len(s.other) < limit.Reply:
			s.other = append(append(s.other, bytes.TrimPrefix(data, []byte("error:"))...), ' ')
		}
	}
	switch err := s.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, errTooLong()
	case err != nil:
		return nil, err
	case len(s.other) > 0 && gjson.ValidBytes(s.other): // one object, laid out on many lines
		data := s.other
		s.other, s.seen = nil, true
		return data, eventError(data)
	case !s.seen:
		return nil, notAnAnswer(string(s.other))
	}
	return nil, io.EOF
}

func eventError(data []byte) error {
	if !bytes.Contains(data, []byte(`"error"`)) {
		return nil
	}
	event := gjson.ParseBytes(data)
	if event.Get("error").Type != gjson.Null || event.Get("type").Str == "error" || event.Get("object").Str == "error" {
		return serverError(0, event.Raw)
	}
	return nil
}

// Events yields each JSON object of a streamed response, and then an error
// unless the stream ended cleanly.
func Events(stream io.Reader) iter.Seq2[gjson.Result, error] {
	return eventsFrom(scanEvents(stream).next)
}

func eventsFrom(next func() ([]byte, error)) iter.Seq2[gjson.Result, error] {
	return func(yield func(gjson.Result, error) bool) {
		for {
			data, err := next()
			if errors.Is(err, io.EOF) || !yield(gjson.ParseBytes(data), err) || err != nil {
				return
			}
		}
	}
}

// A mendedStream is a response with nothing in it but one "data:" line for
// each event, which is all that go-openai reads reliably.
type mendedStream struct {
	io.Closer
	events  *eventScanner
	pending bytes.Buffer
}

func (m *mendedStream) Read(p []byte) (int, error) {
	if m.pending.Len() == 0 {
		data, err := m.events.next()
		if err != nil {
			return 0, err
		}
		m.pending.WriteString("data:")
		m.pending.Write(data)
		m.pending.WriteByte('\n')
	}
	return m.pending.Read(p)
}
