package tool

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"ollie/runtime/grep"
	"ollie/runtime/limit"
	"ollie/runtime/project"
)

func fileGrep() Tool {
	return onFiles("file_grep", "Search files for a regular expression (RE2; (?i) ignores case). Gives path:line:text. Skips what git ignores.", grepFiles).reading()
}

// A batch is a run of files that one worker searches.
type batch struct {
	paths []string
	found chan []string
}

func grepFiles(ctx context.Context, v *visit, a searchArgs) (string, error) {
	pattern, err := grep.Compile(a.Pattern)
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
			s := pattern.Searcher()
			for b := range work {
				var found []string
				for _, path := range b.paths {
					found = v.search(ctx, s, path, found)
				}
				b.found <- found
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

// A descriptor reads with plain system calls: an os.File costs twice as many
// for a small file.
type descriptor int

func (fd descriptor) Read(p []byte) (int, error) {
	n, err := syscall.Read(int(fd), p)
	if n == 0 {
		err = io.EOF
	}
	return max(n, 0), err
}

// search adds a file's matching lines to found.
func (v *visit) search(ctx context.Context, s *grep.Searcher, path string, found []string) []string {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return found
	}
	defer syscall.Close(fd)
	for number, line := range s.Lines(ctx, descriptor(fd)) {
		if found = append(found, fmt.Sprintf("%s:%d:%s", v.name(path), number, line)); len(found) > limit.Matches {
			break
		}
	}
	return found
}
