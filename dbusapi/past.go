package dbusapi

import (
	"ollie/dbusapi/client"
	"ollie/runtime"
)

// The methods of org.ollie.Sessions1 that look back at what a session did.

func (sessions) ListTurns(s *runtime.Session) ([]client.Turn, error) {
	turns, err := s.Turns()
	return convert(turns, func(t runtime.TurnInfo) client.Turn {
		return client.Turn{Number: int32(t.Number), Prompt: t.Prompt, Files: int32(t.Files)}
	}), err
}

func (sessions) Diff(s *runtime.Session, turn int32) (string, error) { return s.Diff(int(turn)) }
func (sessions) Undo(s *runtime.Session, files bool) (string, error) { return s.Undo(files) }
func (sessions) Redo(s *runtime.Session, files bool) (string, error) { return s.Redo(files) }

func (sessions) Fork(s *runtime.Session, turn int32, name string) (string, error) {
	fork, err := s.Fork(int(turn), name)
	if err != nil {
		return "", err
	}
	return fork.ID(), nil
}

func (x sessions) Search(c *call, text string) ([]client.Hit, bool, error) {
	hits, more, err := x.server.m.Search(c.slow(), text)
	return convert(hits, func(h runtime.Hit) client.Hit { return client.Hit(h) }), more, err
}

func (sessions) Export(s *runtime.Session, cursor int64) (string, int64, error) {
	return s.Export(cursor)
}
