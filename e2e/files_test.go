package e2e

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"9fans.net/go/plan9"

	. "ollie/e2e/rig"
	"ollie/runtime/limit"
)

func TestFilesAndBusShowTheSameSessions(t *testing.T) {
	t.Parallel()
	r := New(t)
	signals, pid := r.Listen(), r.Daemon.Process.Pid
	r.Serve() // adds the mount to the daemon that runs
	Has(t, r.Sh("olliesrv status"), fmt.Sprint("process ", pid), "bus: true", "mount: ")

	r.Sh(`echo "cwd=$PWD name=echoed" > $OLLIE/s/new`)
	Equal(t, signals.Body("SessionCreated")[0], any("echoed"))
	s := r.Session("name", "called")
	s.Submit("wait", Use("shell", "command", "sleep 600"))
	s.Await("calling:shell")
	Equal(t, r.Sh("cat $OLLIE/s/called/state; head -n 1 $OLLIE/s/called/cfg"), "calling: shell\nstate=calling: shell\n")
	s.Do("Interrupt")
	files := r.Files()
	for file, method := range map[string]string{"cfg": "GetConfig", "cost": "GetCost", "env": "GetEnv", "context": "GetContext"} {
		Equal(t, files.Get("s/called/"+file), s.Get(method))
	}
	Equal(t, files.Get("s/called/chat"), s.Chat())

	// An open file follows a rename.
	prompt, err := files.Open("s/called/prompt", plan9.OWRITE)
	Must(t, err)
	s.Do("RenameSession", "renamed")
	_, err = prompt.Write([]byte("after the rename"))
	Must(t, errors.Join(err, prompt.Close()))
	r.Existing("renamed").AwaitChat("user: after the rename\n")

	r.Sh("olliesrv start -strict") // restarts it, on the bus too
	Has(t, r.Existing("echoed").Get("GetConfig"), "strict=true")
}

func TestFilesFullQueueFailsTheWrite(t *testing.T) {
	t.Parallel()
	r := PrepareHome(t)
	r.Model.Answer(func(Request) Reply { return Hang() })
	r.Serve()
	files := r.Files()
	for _, name := range []string{"a", "c"} {
		Must(t, files.Put("s/new", "cwd="+r.Work+" name="+name))
	}
	Must(t, files.Put("s/a/prompt", "first"))
	for range limit.Queue {
		Must(t, files.Put("s/a/fifo.in", "more"))
	}
	const script = `cd ~/mnt/ollie/s; : > c/peer/a
		for file in a/prompt a/fifo.in c/peer/a; do echo more > $file || tail -n 1 ../errors; done
		echo /stop > a/prompt && echo stopped`
	out := r.Run("", "sh", "-c", script).Out
	Equal(t, strings.Count(out, "which is the limit"), 3)
	Has(t, out, "stopped")
}

func TestFilesListEverySessionOnce(t *testing.T) {
	t.Parallel()
	r := PrepareHome(t)
	r.Serve()
	var making sync.WaitGroup
	for range 4 {
		files := r.Files()
		making.Go(func() {
			for range 75 {
				if err := files.Put("s/new", "cwd="+r.Work); err != nil {
					t.Error(err)
				}
			}
		})
	}
	making.Wait()
	ids := strings.Fields(r.Sh("cut -f1 $OLLIE/s/idx"))
	Equal(t, len(slices.Compact(slices.Clone(ids))), 300)
	Equal(t, strings.Fields(r.Sh("cd $OLLIE/s; ls -d */ | tr -d /")), ids)

	// In small reads too, while the directory changes.
	files := r.Files()
	dir, err := files.Open("s", plan9.OREAD)
	Must(t, err)
	var listed []string
	for buffer := make([]byte, 200); ; {
		n, _ := dir.Read(buffer)
		if n <= 0 {
			break
		}
		for rest := buffer[:n]; len(rest) > 0; {
			size := 2 + int(rest[0])
			entry, err := plan9.UnmarshalDir(rest[:size])
			Must(t, err)
			if rest = rest[size:]; entry.Mode&plan9.DMDIR != 0 {
				if listed = append(listed, entry.Name); len(listed) == 1 {
					Must(t, files.Remove("s/"+entry.Name))
				}
			}
		}
	}
	Equal(t, listed, ids)
}

// A wire is a 9P connection with no client's help.
type wire struct {
	net.Conn
	t *testing.T
}

func attachWire(t *testing.T, r *Rig) wire {
	w := wire{r.Socket(), t}
	Must(t, w.SetDeadline(time.Now().Add(Patience)))
	w.call(plan9.Fcall{Type: plan9.Tversion, Msize: 8192, Version: "9P2000.u"})
	w.call(plan9.Fcall{Type: plan9.Tattach, Afid: plan9.NOFID})
	return w
}

func (w wire) send(t plan9.Fcall) { Must(w.t, plan9.WriteFcall(w, &t)) }

func (w wire) receive() *plan9.Fcall {
	r, err := plan9.ReadFcall(w)
	Must(w.t, err)
	return r
}

func (w wire) call(t plan9.Fcall) *plan9.Fcall {
	w.send(t)
	return w.receive()
}

func (w wire) open(fid uint32, path string, mode uint8) {
	w.call(plan9.Fcall{Type: plan9.Twalk, Newfid: fid, Wname: strings.Split(path, "/")})
	Equal(w.t, w.call(plan9.Fcall{Type: plan9.Topen, Fid: fid, Mode: mode}).Ename, "")
}

func TestFilesStateWait(t *testing.T) {
	t.Parallel()
	r := New(t)
	s, w := r.Session("name", "a"), attachWire(t, r)
	w.open(1, "s/a/statewait", plan9.OREAD)
	read := plan9.Fcall{Type: plan9.Tread, Tag: 1, Fid: 1, Count: 100}

	w.send(read)
	Equal(t, w.call(plan9.Fcall{Type: plan9.Tflush, Tag: 2, Oldtag: 1}).Type, plan9.Rflush)

	s.Tool("file_glob", "pattern", "*")
	for _, state := range []string{"thinking", "calling: file_glob", "thinking", "idle"} {
		Equal(t, string(w.call(read).Data), state+"\n")
	}

	w.send(read)
	s.Do("KillSession")
	Has(t, w.receive().Ename, "not found")
}

func TestFilesDisconnectSendsNothingAndReleasesReads(t *testing.T) {
	t.Parallel()
	r := New(t)
	s, w := r.Session("name", "a"), attachWire(t, r)
	w.open(1, "s/a/statewait", plan9.OREAD)
	w.open(2, "s/a/prompt", plan9.OWRITE)
	w.send(plan9.Fcall{Type: plan9.Tread, Tag: 1, Fid: 1, Count: 100})
	w.call(plan9.Fcall{Type: plan9.Twrite, Fid: 2, Data: []byte("delete everything except")})
	w.Close()
	Equal(t, r.Files().Get("s/a/state"), "idle\n")
	Equal(t, s.Chat(), "")
	r.Stop(syscall.SIGTERM) // would hang on a read that was never released
	Equal(t, r.Daemon.ProcessState.ExitCode(), 0)
}

func TestFilesMalformed9PEndsOnlyItsConnection(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Session("name", "a")
	bystander := r.Files()
	for _, junk := range []string{"\xff\xff\xff\xff", "\x03\x00\x00\x00", "GET / HTTP/1.1\r\n\r\n", "\x07\x00\x00\x00\x74\x00\x00", "\x07\x00\x00\x00\x79\x00\x00"} {
		w := attachWire(t, r)
		_, _ = io.WriteString(w, junk)
		if _, err := w.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("after %q the connection went on: %v", junk, err)
		}
	}

	// Requests that are well formed but senseless each get a reply.
	random, w := rand.New(rand.NewPCG(6, 9)), attachWire(t, r)
	names := []string{"s", "a", "tmp", "..", ".", "", "a/b", "chat", "plan", "cfg", "ctl", "t", "peer", "new", "sk", "x.md"}
	types := []uint8{plan9.Twalk, plan9.Twalk, plan9.Twalk, plan9.Topen, plan9.Tcreate, plan9.Tread, plan9.Twrite, plan9.Tstat, plan9.Twstat, plan9.Tclunk, plan9.Tflush}
	for range 1500 {
		name := func() string { return names[random.IntN(len(names))] }
		request := plan9.Fcall{
			Type: types[random.IntN(len(types))], Fid: 1 + random.Uint32N(4), Newfid: 1 + random.Uint32N(4), Name: name(), Mode: uint8(random.IntN(3)),
			Wname: []string{"s", "a", name()}[:random.IntN(4)], Offset: random.Uint64() >> (63 * random.IntN(2)), Count: random.Uint32(), Stat: []byte(name()),
		}
		if request.Type == plan9.Twalk && random.IntN(2) == 0 {
			request.Fid = 0
		}
		Lacks(t, w.call(request).Ename, "a bug")
	}
	Equal(t, bystander.Get("s/a/state"), "idle\n")
}

func TestFilesMountRefusesSandboxes(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session("name", "a")
	s.Shell("mkdir late") // its sandbox now runs
	r.Serve("-mount", r.Work+"/late")
	Equal(t, r.Read("late/s/a/state"), "idle\n")
	Lacks(t, s.Shell("cat late/s/a/env $NAMESPACE/ollie"), "OLLIE_AGENT")

	// Whether or not the mount propagates here, a process that does see it is refused.
	for _, namespace := range []string{"--unshare-pid", "--unshare-user"} {
		Has(t, r.Run("", "bwrap", "--dev-bind", "/", "/", namespace, "cat", r.Work+"/late/s/idx", r.Work+"/late/help").Err, "Permission denied", "Permission denied")
	}
}

// 9pfuse keeps a fid for each name, and truncates and renames through others.
func TestFilesWithSeveralFidsOnOneFile(t *testing.T) {
	t.Parallel()
	r := New(t)
	s, files := r.Session("name", "a"), r.Files()
	s.Do("SetPlan", "a long plan")
	plan, err := files.Open("s/a/plan", plan9.OWRITE)
	Must(t, err)
	Must(t, files.Put("s/a/plan", ""))
	_, err = plan.Write([]byte("short"))
	Must(t, errors.Join(err, plan.Close()))
	Equal(t, s.Get("GetPlan"), "short")

	r.Config("tools/old", "content")
	w := attachWire(t, r)
	w.call(plan9.Fcall{Type: plan9.Twalk, Newfid: 1, Wname: []string{"t", "old"}})
	r.Sh("ollie-9p mv s/a/t/old new; echo other | ollie-9p write t/old")
	w.call(plan9.Fcall{Type: plan9.Topen, Fid: 1})
	Equal(t, string(w.call(plan9.Fcall{Type: plan9.Tread, Fid: 1, Count: 100}).Data), "content")
}

func TestFilesAnswerApprovalsWithNoBus(t *testing.T) {
	t.Parallel()
	r := PrepareHome(t)
	r.Serve("-mount", "none")
	files := r.Files()
	r.Model.Script(Use("shell", "command", "echo first\necho ran", "elevate", "full", "reason", "why"))
	Must(t, errors.Join(files.Put("s/new", "name=a cwd="+r.Work), files.Put("s/a/prompt", "go")))
	r.Until("it asks", func() bool { return files.Get("approvals") != "" })
	id, rest, _ := strings.Cut(files.Get("approvals"), "\t")
	Equal(t, rest, "a\tfull\t"+`"echo first\necho ran"`+"\t\"why\"\n")
	Has(t, fmt.Sprint(files.Put("approvals", id+" maybe\n")), "invalid")
	Must(t, files.Put("approvals", id+" once\n"))
	r.Until("it has run", func() bool { return strings.Contains(files.Get("s/a/chat"), "= first\n  ran\n") })
}

func TestFilesPrimeAsAHookWithNoMount(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Agent(regexp.MustCompile("(?s)```json\n(.*?)```").FindStringSubmatch(r.Read(Source() + "/docs/files.md"))[1])
	s.Ask("go")
	Has(t, r.Model.Last().System, "## Editing files", "## Memory")
}
