//go:build bench

package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "ollie/e2e/rig"
	"ollie/runtime/project"
	"ollie/runtime/snapshot"
)

// These run at ten times the usual size, beside a tenth of that or a floor.

// plant makes a repository of source-like files, a hundred to a directory.
func plant(r *Rig, files int) {
	body := strings.Repeat("func step(value int) error {\n\treturn check(value, \"a line of ordinary source\")\n}\n", 20)
	for i := range files {
		r.Write(fmt.Sprintf("pkg%d/sub%d/file%d.go", i/1000, i/100%10, i), fmt.Sprintf("package p\n%s// Marker%d\n", body, i))
	}
	r.Write(".gitignore", "*.log\nbuild/\nnode_modules/\n")
	r.Sh("git init -q")
}

func TestLargeTree(t *testing.T) {
	r := New(t)
	plant(r, 100_000)
	s := r.Session()
	for _, c := range []struct{ tool, pattern, rg string }{
		{"file_glob", "*99999.go", "--files -g '*99999.go'"},
		{"file_grep", "Marker99999", "-n Marker99999"},
		{"file_grep", `(?i)marker9999\d`, `-n '(?i)marker9999\d'`},
		{"file_grep", `[A-Z]\w+9{5}`, `-n '[A-Z]\w+9{5}'`},
		{"file_grep", `[A-Z]\w+[89]{5}`, `-n '[A-Z]\w+[89]{5}'`}, // with no literal to go by
	} {
		m := medians(3, timed(func() {
			s.Do("ClearContext")
			Has(t, s.Tool(c.tool, "pattern", c.pattern), "file99999.go")
		}), timed(func() { Has(t, r.Sh("rg "+c.rg+" ."), "file99999.go") }))
		report(t, "100,000 files: "+c.tool+" "+c.pattern, m[0], "ripgrep", m[1], 0)
	}
}

func TestSnapshot(t *testing.T) {
	r := New(t)
	plant(r, 10_000)
	r.Sh("git add . && git -c user.name=b -c user.email=b@example.org -c gc.auto=0 commit -qm all")
	time.Sleep(2 * time.Second) // git reads again the files that are as new as its index
	store := snapshot.NewStore(t.TempDir())
	defer store.Close()
	scan := timed(func() {
		_, err := store.Scan(t.Context(), r.Work, project.Find(r.Work, r.Home), nil)
		Must(t, err)
	})
	first, edits := scan(), 0
	edited := func() time.Duration {
		edits++
		r.Write("pkg0/sub0/file0.go", strconv.Itoa(edits))
		return scan()
	}
	s := r.Session()
	m := medians(15, timed(func() { r.Run("", "git", "status") }), edited, func() time.Duration {
		store.Close()
		return scan()
	}, timed(func() { s.Shell("true") }))
	report(t, "a snapshot of 10,000 files, one changed", m[1], "git status", m[0], 2)
	report(t, "the same, after a rest or a restart", m[2], "git status", m[0], 0)
	report(t, "the first snapshot", first, "git status", m[0], 0)
	report(t, "a turn with a command, in that tree", m[3], "git status", m[0], 0)
}

func TestManySessions(t *testing.T) {
	r := Prepare(t)
	r.Model.Forget()
	names := []string{"ListSessions", "ollie ls", "s/idx over 9P", "ls s/ on the mount", "ollie search", "a short turn", "start to first reply"}
	var figures [][]time.Duration
	for _, more := range []int{200, 1800} {
		p, _ := ollie{r}.start()
		var s *Session
		for range more {
			s = r.Session()
			s.Ask("hello")
		}
		p.Stop(syscall.SIGTERM)
		start := medians(5, restart(ollie{r}))
		r.Serve()
		files := r.Files()
		figures = append(figures, append(medians(9,
			timed(func() { Must(t, r.Call("ListSessions").Err) }), timed(func() { r.Run("", "ollie", "ls") }), timed(func() { files.Get("s/idx") }),
			timed(func() { r.Run("", "ls", r.Env["OLLIE"]+"/s") }), timed(func() { r.Run("", "ollie", "search", "absent") }), timed(func() { s.Ask("again") }),
		), start...))
		r.Sh("olliesrv stop")
	}
	for i, name := range names {
		report(t, "2,000 sessions: "+name, figures[1][i], "200 sessions", figures[0][i], 15)
	}
}

func TestLongChat(t *testing.T) {
	r := New(t)
	r.Model.Forget()
	page := strings.Repeat(strings.Repeat("A chat is lines of text. ", 4)[:99]+"\n", 1000)
	names := []string{"GetChat, all", "GetEntries, all", "ollie export", "ollie search", "ollie turns", "a short turn", "the last entries, after a restart"}
	var figures [][]time.Duration
	for _, turns := range []int{100, 1000} {
		s := r.Session()
		for range turns {
			s.Ask("more", Say(page)) // it compacts as it goes
		}
		figures = append(figures, medians(3,
			timed(func() { s.Chat() }), timed(func() { s.Entries() }), timed(func() { r.Sh("ollie export " + s.ID + " >/dev/null") }),
			timed(func() { r.Run("", "ollie", "search", "absent") }), timed(func() { r.Sh("ollie turns " + s.ID) }), timed(func() { s.Ask("again") }),
			func() time.Duration {
				r.Crash()
				return timed(func() {
					var cursor int64
					Must(t, s.Typed("Locate", int64(-2)).Store(&cursor, new(int64)))
					Must(t, s.Typed("GetEntries", cursor, int32(0)).Err)
				})()
			}))
		s.Do("KillSession")
		Must(t, os.RemoveAll(r.Paths().Config+"/transcript"))
	}
	for i, name := range names {
		report(t, "a 100 MB chat: "+name, figures[1][i], "10 MB", figures[0][i], 15)
	}
}

func TestMuchOutput(t *testing.T) {
	r := New(t)
	s, pid := r.Session(), strconv.Itoa(r.Daemon.Process.Pid)
	s.Shell("true")
	before := resident(r, pid)
	const flood = "yes 'a line of output from a build' | head -c 1G"
	m := medians(3, timed(func() { Has(t, s.Shell("rm -f /tmp/output-*; "+flood), "bytes left out") }), timed(func() { r.Sh(flood + " | cat >/dev/null") }))
	report(t, "1 GB of a command's output", m[0], "a pipe to cat", m[1], 0)
	report(t, "memory after that", resident(r, pid), "before", before, 2)
}
