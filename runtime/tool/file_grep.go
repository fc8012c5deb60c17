package tool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"ollie/runtime/limit"
	"ollie/runtime/project"
	"ollie/runtime/text"
)

func fileGrep() Tool {
	return onFiles("file_grep", "Search files for a regular expression (RE2; (?i) ignores case). Gives path:line:text. Skips what git ignores.", grep).reading()
}

// A batch is a run of files that one worker searches.
type batch struct {
	paths []string
	found chan []string
}

func grep(ctx context.Context, v *visit, a searchArgs) (string, error) {
	pattern, err := compileLines(a.Pattern)
	if err != nil {
		return "", err
	}
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	work, inOrder := make(chan batch, 16), make(chan batch, 16)
	var walkErr error
	running.Go(func() {
		defer close(inOrder)
		defer close(work)
		walkErr = v.batches(ctx, func(paths []string) {
			b := batch{paths, make(chan []string, 1)}
			work <- b
			select {
			case inOrder <- b:
			case <-ctx.Done():
			}
		})
	})
	for range runtime.GOMAXPROCS(0) {
		running.Go(func() {
			s := searcher{visit: v, pattern: pattern, buffer: make([]byte, 256<<10)}
			for b := range work {
				s.found = nil
				for _, path := range b.paths {
					s.search(ctx, path)
				}
				b.found <- s.found
			}
		})
	}
	var found []string
	for b := range inOrder {
		if found = append(found, <-b.found...); len(found) > limit.Matches {
			return strings.Join(found[:limit.Matches], "\n") + "\n[more matches follow; narrow the pattern or the path]", nil
		}
	}
	if found == nil && walkErr == nil {
		return "no matches", nil
	}
	return strings.Join(found, "\n"), walkErr
}

// batches hands out the files to search, a few at a time.
func (v *visit) batches(ctx context.Context, each func([]string)) error {
	if info, err := os.Stat(v.Path); err != nil || !info.IsDir() {
		f, _, err := openRegular(v.Path)
		if err == nil {
			f.Close()
			each([]string{v.Path})
		}
		return err
	}
	var paths []string
	err := v.walk(ctx, v.Path, func(e project.Entry) error {
		if e.Type()&fs.ModeType == 0 {
			if paths = append(paths, e.Path); len(paths) == 32 {
				each(paths)
				paths = nil
			}
		}
		return nil
	})
	each(paths)
	return err
}

type searcher struct {
	*visit
	pattern *linePattern
	buffer  []byte
	folded  []byte
	found   []string
}

// search reads a file a buffer at a time, with plain system calls: an os.File
// costs twice as many for a small file. It passes over binary files.
func (s *searcher) search(ctx context.Context, path string) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer syscall.Close(fd)
	for held, line, ended := 0, 1, false; !ended && ctx.Err() == nil && len(s.found) <= limit.Matches; {
		n, err := syscall.Read(fd, s.buffer[held:])
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil || bytes.IndexByte(s.buffer[held:held+n], 0) >= 0 {
			return
		}
		if held += n; n > 0 && held < len(s.buffer) {
			continue
		}
		whole := held
		if ended = n == 0; !ended {
			if whole = bytes.LastIndexByte(s.buffer, '\n') + 1; whole == 0 && held < limit.EditedFile {
				s.buffer = append(s.buffer, make([]byte, len(s.buffer))...)
				continue
			} else if whole == 0 {
				whole = held
			}
		}
		line = s.searchLines(path, s.buffer[:whole], line, ended)
		held = copy(s.buffer, s.buffer[whole:held])
	}
}

// searchLines searches whole lines, of which the first has the given number.
// Unless they are the last, it returns the number of the next.
func (s *searcher) searchLines(path string, data []byte, number int, last bool) int {
	counted := 0
	for start, line := range s.pattern.matches(data, &s.folded) {
		number += bytes.Count(data[counted:start], []byte("\n"))
		counted = start
		shown := text.Head(string(line[:min(len(line), 512)]), 300)
		if s.found = append(s.found, fmt.Sprintf("%s:%d:%s", s.name(path), number, shown)); len(s.found) > limit.Matches {
			break
		}
	}
	if last {
		return 0
	}
	return number + bytes.Count(data[counted:], []byte("\n"))
}
