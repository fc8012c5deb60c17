package fsapi

import (
	"context"
	"errors"
	"sync"
	"time"

	"ollie/runtime/text"
)

// An errorLog keeps the latest refusals, since a mount can give a program only an errno.
type errorLog struct {
	mu    sync.Mutex
	lines []string
}

const errorsKept = 50

// note keeps err, and returns it.
func (l *errorLog) note(file string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	cause := text.Printable(text.Excerpt(text.Clean(file+": "+err.Error()), 1000))
	l.lines = append(l.lines[max(len(l.lines)+1-errorsKept, 0):], time.Now().Format(time.TimeOnly)+" "+cause)
	return err
}

func (l *errorLog) text() (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return lines(l.lines, nil)
}
