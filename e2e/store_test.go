package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
	"ollie/runtime/fault"
)

func TestEverythingComesBack(t *testing.T) {
	t.Parallel()
	r := New(t)
	s, peer := r.Session("variables", map[string]string{"a": "b"}), r.Session()
	s.Shell("echo hi")
	s.Tool("tool_load", "name", "plan")
	s.Do("SetConfig", "temperature", "0.3")
	s.Do("SetPlan", "- [ ] everything")
	s.Do("PeerAdd", peer.ID)
	s.Submit("cut", Hang("the partial ", "answer"))
	s.Submit("waiting")
	s.AwaitChat("partial answer")
	all := func() (values []string) {
		for _, query := range []string{"GetUsage", "GetCost", "GetEnv", "GetPlan", "GetSystemPrompt", "GetPreviousPrompt"} {
			values = append(values, s.Get(query))
		}
		return append(values, strings.SplitN(s.Get("GetConfig"), "\n", 2)[1], fmt.Sprint(s.Typed("ListQueue"), s.Call("PeerList")))
	}
	before, chat, context := all(), s.Chat(), s.Get("GetContext")
	for range 2 {
		r.Crash()
		Equal(t, all(), before)
		Equal(t, s.Get("GetState"), "idle")
		Equal(t, s.Get("GetContext"), context+`{"role":"assistant","content":"the partial answer"}`+"\n")
		Equal(t, s.Chat(), chat+"\n:: interrupted: the turn was cut short by a restart or a storage fault\n"+
			":: the queue is paused with 1 waiting; it goes on after the next prompt\n")
	}
	Equal(t, r.Sh("find "+r.Paths().Data+" -perm /077"), "")
}

// A promise is what clients had seen, or been told was done, when the daemon died.
type promise struct {
	chat, plan string
	prompts    []string
}

// work uses a session until the daemon dies.
func (p *promise) work(s *Session, round int) {
	for i := 0; ; i++ {
		prompt := fmt.Sprintf("prompt %d.%d;", round, i)
		if i < 2 {
			if s.Call("Submit", prompt).Err != nil {
				return
			}
			p.prompts = append(p.prompts, prompt)
		}
		if s.Call("SetPlan", prompt).Err != nil {
			return
		}
		p.plan = prompt
		var more string
		if s.Call("GetChat", int64(len(p.chat))).Store(&more, new(int64)) != nil {
			return
		}
		p.chat += more
	}
}

func TestKill9AtRandomMoments(t *testing.T) {
	t.Parallel()
	const daemons, kills = 4, 50
	for seed := range uint64(daemons) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, random := New(t), rand.New(rand.NewPCG(seed, 9))
			r.Model.Forget()
			r.Model.Answer(func(req Request) Reply {
				switch last := req.Last(); {
				case strings.HasSuffix(last.Content, "0;"):
					return Reply{Chunks: []string{"Working."}, Calls: Use("shell", "command", "echo '"+last.Content[strings.LastIndex(last.Content, "prompt"):]+"' >> ran").Calls}
				case strings.HasSuffix(last.Content, "1;"):
					return Reply{Reasoning: "hm", Chunks: slices.Repeat([]string{"né☃ "}, 300)}
				}
				return Say("ok")
			})
			s, p := r.Session(), new(promise)
			for round := range kills {
				var user sync.WaitGroup
				user.Go(func() { p.work(s, round) })
				time.Sleep(time.Duration(random.Float64() * random.Float64() * float64(80*time.Millisecond))) // the moment is the input
				r.Stop(syscall.SIGKILL)
				user.Wait()
				r.Start()
				if chat := s.Chat(); !strings.HasPrefix(chat, p.chat) {
					t.Fatalf("round %d lost chat:\n%s\nwas\n%s", round, chat, p.chat)
				}
				var acknowledged, stored [2]int
				fmt.Sscanf(p.plan, "prompt %d.%d", &acknowledged[0], &acknowledged[1]) //nolint:errcheck // zero before the first
				fmt.Sscanf(s.Get("GetPlan"), "prompt %d.%d", &stored[0], &stored[1])   //nolint:errcheck // likewise
				if slices.Compare(stored[:], acknowledged[:]) < 0 {
					t.Fatalf("round %d: the plan went back from %v to %v", round, acknowledged, stored)
				}
				Equal(t, s.Ask("next").Status, "done")
				s.Await("idle")
				chat, context := s.Chat(), s.Get("GetContext")
				for _, prompt := range p.prompts {
					if strings.Count(chat, "user: "+prompt+"\n") != 1 || strings.Count(context, `"content":"`+prompt+`"`) != 1 {
						t.Fatalf("round %d: %q is not there once:\n%s", round, prompt, chat)
					}
				}
				p.prompts = nil
				s.Do("ClearContext")
			}
			Equal(t, r.Sh("touch ran; sort ran | uniq -d"), "") // nothing ran twice
		})
	}
}

func TestUnreadableSessionsAreSetAside(t *testing.T) {
	t.Parallel()
	r := New(t)
	for _, name := range []string{"good", "torn", "badmeta", "badlog", "future"} {
		r.Session("name", name).Ask("hello")
	}
	r.Stop(syscall.SIGTERM)
	store := "cd " + r.Paths().Sessions() + "; "
	r.Sh(store + `printf '{"op":"mess' >> torn/log.jsonl; echo '{' > badmeta/meta.json; sed -i '1s/^/x/' badlog/log.jsonl; sed -i 's/"format": 1/"format": 99/' future/meta.json`)
	future := r.Sh(store + "cat future/*")
	r.Start()
	Fails(t, r.Existing("badlog").Call("GetContext").Err, fault.Storage, "set aside in", "log.jsonl")
	Equal(t, r.Existing("torn").Ask("again").Status, "done")
	Equal(t, r.Existing("torn").Chat(), "user: hello\nassistant: ok\nuser: again\nassistant: ok\n")
	Equal(t, len(Get[[]client.Session](r, r.Typed("List"))), 2)
	Fails(t, r.Existing("good").Call("RenameSession", "future").Err, fault.Storage, "exists")
	Equal(t, r.Sh(store+"cat future/*"), future)
	Equal(t, r.Sh(store+"cat ../unreadable-sessions/*/chat"), strings.Repeat("user: hello\nassistant: ok\n", 2))
	Has(t, r.Run("", "ollie", "doctor").Out, "FAIL store", "format 99", "badlog", "badmeta")
}

// onSmallDisk starts the daemon with a file system of 1 MiB at dir, and returns
// the path by which the test reaches it.
func onSmallDisk(r *Rig, dir string) string {
	Must(r.TB, os.MkdirAll(dir, 0o700))
	r.Daemon = r.Spawn(r.Command("unshare", "-Urm", "sh", "-c", `mount -t tmpfs -o size=1m,mode=700 disk "$0" && exec ollie-dbus -yolo`, dir))
	r.Until("the daemon is up", func() bool { return r.Owned(client.BusName) })
	return fmt.Sprintf("/proc/%d/root%s", r.Daemon.Process.Pid, dir)
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	r := Prepare(t)
	disk := onSmallDisk(r, r.Paths().Data)
	s := r.Session()
	s.Ask("before")
	s.Do("SetPlan", "kept")

	o := s.Ask("overflow", Say(slices.Repeat([]string{strings.Repeat("y", 1000)}, 900)...))
	Equal(t, o.Status, "error")
	Has(t, o.Error, "no space left on device")
	r.Sh("cat /dev/zero > " + disk + "/filler 2>/dev/null || true")
	big := strings.Repeat("z", 10_000)
	for _, reply := range []client.Reply{s.Call("Submit", big), s.Call("SetPlan", big), s.Call("SetConfig", "model", "large"), r.Call("CreateSession", r.Work, "", "", "")} {
		Fails(t, reply.Err, fault.Storage, "no space left on device")
	}
	seen := s.Chat()
	Has(t, seen, "user: before\nassistant: ok\n")
	Equal(t, s.Get("GetState")+s.Get("GetPlan"), "idlekept")

	r.Sh("nsenter -t " + fmt.Sprint(r.Daemon.Process.Pid) + " -U -m --preserve-credentials mount -o remount,size=20m " + r.Paths().Data)
	Equal(t, s.Ask("after").Answer, "ok")
	Equal(t, strings.HasPrefix(s.Chat(), seen), true)
	Lacks(t, s.Get("GetContext"), big)
}

func TestFullDiskLeavesAnEditedFileWhole(t *testing.T) {
	t.Parallel()
	r := Prepare(t)
	disk := onSmallDisk(r, r.Work)
	r.Write(disk+"/file", "old\n")
	r.Write(disk+"/linked", "old\n")
	r.Sh("cd " + disk + "; ln linked other; cat /dev/zero > filler 2>/dev/null || true")
	for _, name := range []string{"file", "linked"} {
		Has(t, r.Session().Tool("file_write", "path", name, "content", strings.Repeat("x", 20_000)), "no space left")
		Equal(t, r.Read(disk+"/"+name), "old\n")
	}
}

func TestReadOnlyDataDirectory(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session()
	s.Ask("before")
	r.Stop(syscall.SIGTERM)
	r.Daemon = r.Spawn(r.Command("unshare", "-Urm", "sh", "-c", `mount -o bind,ro "$0" "$0" && exec ollie-dbus`, r.Paths().Data))
	r.Until("the daemon is up", func() bool { return r.Owned(client.BusName) })
	Equal(t, s.Chat(), "user: before\nassistant: ok\n")
	for _, reply := range []client.Reply{s.Call("Submit", "x"), s.Call("KillSession"), r.Call("CreateSession", r.Work, "", "", "")} {
		Fails(t, reply.Err, fault.Storage, "read-only file system")
	}
	r.Crash()
	Equal(t, s.Ask("after").Answer, "ok")
}
