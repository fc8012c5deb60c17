//go:build bench

package bench

import (
	"io"
	"os"
	"strings"
	"testing"

	"9fans.net/go/plan9"

	. "ollie/e2e/rig"
)

func TestFiles(t *testing.T) {
	r := New(t)
	r.Model.Forget()
	r.Serve()
	files, mount := r.Files(), r.Env["OLLIE"]+"/"
	line := strings.Repeat("A chat is lines of text. ", 4)[:99] + "\n"
	r.Session("name", "small").Ask("talk", Say(strings.Repeat(line, 100)))
	r.Session("name", "large").Ask("talk", Say(strings.Repeat(line, 100_000)))
	r.Write(r.Paths().Data+"/tmp/plain", files.Get("s/large/chat"))

	buffer := make([]byte, 128<<10)
	type file interface {
		io.ReadSeekCloser
		io.ReaderAt
	}
	for _, way := range []struct {
		name string
		open func(path string) (file, error)
	}{
		{"9P", func(path string) (file, error) { return files.Open(path, plan9.OREAD) }},
		{"the mount", func(path string) (file, error) { return os.Open(mount + path) }},
	} {
		// read reads a file from this many bytes before its end, or with 0 all of it.
		read := func(path string, last int64, least int64) func() {
			return func() {
				f, err := way.open(path)
				Must(t, err)
				defer f.Close()
				if last > 0 {
					_, err = f.Seek(-last, io.SeekEnd)
					Must(t, err)
				}
				n, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{f}, buffer)
				if err != nil || n < least {
					t.Fatalf("read %d bytes of %s: %v", n, path, err)
				}
			}
		}
		tails := medians(301, timed(read("s/large/chat", 4096, 4096)), timed(read("s/small/chat", 4096, 4096)))
		report(t, "the tail of a 10 MB chat, over "+way.name, tails[0], "of a 10 KB one", tails[1], 1.25)
		wholes := medians(21, timed(read("s/large/chat", 0, 1e7)), timed(read("tmp/plain", 0, 1e7)))
		report(t, "all of a 10 MB chat, over "+way.name, wholes[0], "a plain file", wholes[1], 3)
	}

	asked, called := r.Session("name", "asked"), r.Session("notify", false)
	turns := medians(101, timed(func() {
		f, err := files.Open("s/"+asked.ID+"/ask", plan9.ORDWR)
		Must(t, err)
		defer f.Close()
		_, err = io.WriteString(f, "hello")
		Must(t, err)
		answer, err := io.ReadAll(f)
		Must(t, err)
		Equal(t, string(answer), "ok\n")
	}), timed(func() { called.Ask("hello") }))
	report(t, "a turn through the file ask", turns[0], "on the bus", turns[1], 0)

	cats := medians(101, timed(func() { r.Run("", "cat", mount+"s/small/state") }), timed(func() { r.Run("", "cat", "/etc/passwd") }))
	report(t, "cat state, on the mount", cats[0], "cat of a local file", cats[1], 0)
}
