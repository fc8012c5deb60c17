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
	// Without the first quote, of which JSON is full, the search is far quicker.
	if !bytes.Contains(data, []byte(`rror"`)) {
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
	return func(yield func(gjson.Result, error) bool) {
		s := eventScanner{lines: bufio.NewScanner(stream)}
		s.lines.Buffer(make([]byte, 8<<10), limit.Reply)
		for {
			data, err := s.next()
			if errors.Is(err, io.EOF) || !yield(gjson.ParseBytes(data), err) || err != nil {
				return
			}
		}
	}
}
