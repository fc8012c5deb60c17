package e2e

import (
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"9fans.net/go/plan9"
	ninep "9fans.net/go/plan9/client"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
)

// A soaked is a session that one user works on, and what that user has seen.
type soaked struct {
	*Session
	seen string
}

// A soaker makes random calls through every front end. Any may fail, since the
// daemon may be dead; what they did see must never be lost.
type soaker struct {
	r        *Rig
	random   *rand.Rand
	sessions []*soaked
	files    *ninep.Fsys
}

func (k *soaker) write(path, content string) {
	if f, err := k.files.Open(path, plan9.OWRITE); err == nil {
		_, _ = f.Write([]byte(content))
		f.Close()
	}
}

func (k *soaker) act() {
	s, other := k.sessions[k.random.IntN(len(k.sessions))], k.sessions[k.random.IntN(len(k.sessions))]
	pick := func(from ...string) string { return from[k.random.IntN(len(from))] }
	prompt := pick("talk", "talk", "stream", "command", "background", "read", "spawn", "peer", "elevate", "cut", "fail", "hang")
	command := pick("stop", "stop", "compact", "clear", "irw steer", "detach", "undo chat", "redo chat", "plan a plan", "queue clear", "context", "peer add "+other.ID)
	dir, mount := "s/"+s.ID+"/", k.r.Env["OLLIE"]+"/s/"+s.ID+"/"
	switch k.random.IntN(12) {
	case 0, 1:
		s.Call("Submit", prompt)
	case 2:
		s.Typed("Command", command)
	case 3:
		k.write(dir+pick("prompt", "fifo.in"), prompt)
	case 4:
		k.write(dir+"ctl", command)
	case 5:
		_ = os.WriteFile(mount+"prompt", []byte(prompt), 0)
	case 6:
		k.r.Run("", "ollie", "ctl", s.ID, command)
	case 7:
		s.Call("SetConfig", "backend", pick("openai", "anthropic", "ollama"))
	case 8:
		if id, err := client.Value[string](s.Typed("Fork", int32(0), "")); err == nil {
			k.r.Call("KillSession", id)
		}
	case 9:
		if chat, err := os.ReadFile(mount + "chat"); err == nil {
			Equal(k.r.TB, strings.HasPrefix(string(chat), s.seen), true)
			s.seen = string(chat)
		}
	default:
		var more string
		_ = s.Call("GetChat", int64(len(s.seen))).Store(&more, new(int64))
		s.seen += more
	}
}

// unreliable is a model that does what the prompt's last word says.
func unreliable(name string, calm *atomic.Bool) func(Request) Reply {
	return func(req Request) Reply {
		words := strings.Fields("- " + req.Last().Content)
		reply, ok := map[string]Reply{
			"stream":     {Reasoning: "hm", Chunks: slices.Repeat([]string{"né☃ "}, 200)},
			"command":    Use("shell", "command", "seq 20000; sleep 0.05"),
			"background": Use("shell", "command", "exec -a "+name+" sleep 500", "background", true),
			"read":       Use("file_grep", "pattern", "x"), "spawn": spawn("", "command"), "peer": Use("peer_send", "message", "talk"),
			"elevate": elevate("network", "true"), "cut": {Chunks: []string{"half"}, Cut: true},
			"fail": Respond(http.StatusServiceUnavailable, "down"), "hang": Hang("wait"),
		}[words[len(words)-1]]
		if !ok || calm.Load() || req.Last().Role == "tool" {
			return Say("ok")
		}
		return reply
	}
}

// TestSoak runs a short form. `make soak` gives it 100 sessions and 24,000 calls.
func TestSoak(t *testing.T) {
	t.Parallel()
	sessions, rounds, calls := 12, 4, 60
	if os.Getenv("OLLIE_SOAK") != "" {
		sessions, rounds, calls = 100, 20, 300
	}
	r, calm := New(t), new(atomic.Bool)
	name := filepath.Base(r.Root)
	r.Config("config.yaml", "retry_delay: 1ms\napproval_timeout: 100ms\n")
	r.Model.Forget()
	r.Model.Answer(unreliable(name, calm))
	r.Serve()
	fresh := descriptors(r)
	users := make([]*soaker, 4)
	for i := range users {
		users[i] = &soaker{r: r, random: rand.New(rand.NewPCG(uint64(i), 12))}
		for range sessions / len(users) {
			users[i].sessions = append(users[i].sessions, &soaked{Session: r.Session()})
		}
	}
	for round := range rounds {
		var working sync.WaitGroup
		var made atomic.Int32
		for _, k := range users {
			k.files = r.Files().Fsys
			working.Go(func() {
				for range calls {
					k.act()
					made.Add(1)
				}
			})
		}
		if round < rounds-1 { // the last daemon lives, to show what it leaks
			r.Until("most calls are made", func() bool { return int(made.Load()) > calls*3 })
			r.Crash()
		}
		working.Wait()
	}

	calm.Store(true)
	for _, k := range users {
		for _, s := range k.sessions {
			s.Do("Interrupt")
			Equal(t, strings.HasPrefix(s.Chat(), s.seen), true)
		}
	}
	for _, k := range users {
		for _, s := range k.sessions {
			Equal(t, s.Ask("last").Status, "done")
			s.Await("idle")
		}
	}
	for _, row := range Get[[]string](r, r.Call("ListSessions")) {
		r.Call("KillSession", strings.Fields(row)[0]) // a child may have gone with its parent
	}
	expectNoLeaks(t, r, name, fresh)
}

func descriptors(r *Rig) string {
	return r.Sh("ls -l /proc/" + strconv.Itoa(r.Daemon.Process.Pid) + "/fd || true")
}

func expectNoLeaks(t *testing.T, r *Rig, process, fresh string) {
	daemon := "/proc/" + strconv.Itoa(r.Daemon.Process.Pid)
	r.Model.CloseClientConnections()
	r.Until("no process is left", func() bool {
		return running(process) == 0 && r.Sh("cat "+daemon+"/task/*/children 2>/dev/null || true") == ""
	})
	const connections = 8 // the bus, the listener, and the 9P clients of this test
	r.Until("the descriptors are closed", func() bool {
		open := descriptors(r)
		return !strings.Contains(open, "active-sessions/") && strings.Count(open, "socket:") <= connections && strings.Count(open, "pipe:") <= strings.Count(fresh, "pipe:")
	})
	dump := r.Daemon.Dump()
	if ours := regexp.MustCompile(`(?m)^(created by )?ollie/runtime\S*`).FindAllString(dump, -1); ours != nil {
		t.Errorf("goroutines are left in %v", ours)
	}
	Has(t, dump, "ollie/dbusapi.(*emitter).run")
	Lacks(t, dump, "bytes left out")
	r.Start() // for the mount to be taken down
}
