package e2e

import (
	"bufio"
	"net/http"
	"os"
	"strings"
	"testing"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
	"ollie/runtime/fault"
)

func elevate(kind, command string) Reply {
	return Use("shell", "command", command, "elevate", kind, "reason", "I need it")
}

// answered has the model ask for more access, answers, and returns the result.
func answered(r *Rig, s *Session, kind, command, answer string) string {
	signals := r.Listen()
	s.Submit("go", elevate(kind, command))
	Must(r.TB, r.Typed("Answer", signals.Approval().ID, answer).Err)
	s.Await("idle")
	return r.Model.Last().Last().Content
}

func TestApprovingTheNetwork(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(r.Home+"/diary", "PRIVATE")
	reach := "cat ~/diary 2>/dev/null; exec 3<>/dev/tcp/127.0.0.1/" + r.Model.URL[strings.LastIndexByte(r.Model.URL, ':')+1:] + " && echo reached"
	signals, s := r.Listen(), r.Session()
	s.Submit("go", elevate("network", reach))
	asked := signals.Approval()
	Equal(t, asked, client.Approval{
		ID: asked.ID, Session: s.ID, Kind: "network", Summary: "use the network", Command: reach, Reason: "I need it", Lasting: true, Expires: asked.Expires,
	})
	Equal(t, Get[[]client.Approval](r, r.Typed("ListApprovals")), []client.Approval{asked})
	Equal(t, s.Get("GetState"), "calling:shell")
	Has(t, r.Session().Shell("dbus-send --bus="+r.Env["DBUS_SESSION_BUS_ADDRESS"]+" --print-reply --dest="+client.BusName+" "+client.Path+
		" "+client.Sessions+".Answer string:"+asked.ID+" string:once"), "No such file")
	Fails(t, r.Typed("Answer", asked.ID, "yes").Err, fault.Invalid)
	Has(t, r.Sh("ollie approve"), asked.ID, "network", "/dev/tcp")
	r.Sh("ollie approve --once " + asked.ID)
	Fails(t, r.Typed("Answer", asked.ID, "deny").Err, fault.NotFound)
	Equal(t, signals.Body("ApprovalResolved"), []any{s.ID, asked.ID, "once"})
	s.Await("idle")
	Equal(t, r.Model.Last().Last().Content, "reached\n")
	Has(t, s.Shell(reach), "refused")

	Has(t, answered(r, s, "network", "touch ran", "deny"), "denied: the user refused")
	Equal(t, answered(r, s, "network", reach, "session"), "reached\n")
	r.Crash()
	Equal(t, s.Shell(reach)+s.Tool("shell", "command", reach, "elevate", "network"), "reached\nreached\n")
	Equal(t, r.Sh("ls"), "")
}

func TestNpmInstallTakesOneApproval(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(r.Root+"/package/package.json", `{"name": "left", "version": "1.0.0"}`)
	r.Sh("tar -C " + r.Root + " -czf " + r.Root + "/left.tgz package")
	r.Model.Mux.HandleFunc("/left.tgz", func(w http.ResponseWriter, req *http.Request) { http.ServeFile(w, req, r.Root+"/left.tgz") })
	r.Write("package.json", `{"dependencies": {"left": "`+r.Model.URL+`/left.tgz"}}`)
	s := r.Session("env", map[string]string{"PATH": os.Getenv("PATH")})
	Has(t, answered(r, s, "network", "npm install --no-audit --no-update-notifier --registry "+r.Model.URL, "once"), "added 1 package")
	Has(t, s.Shell("cat node_modules/left/package.json"), "1.0.0")
}

func TestApprovingGit(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(r.Home+"/.gitconfig", "[user]\nname = Tess Ter\nemail = t@example.org\n")
	r.Sh("git init -q; git commit -q --allow-empty -m first; git worktree add -q ../tree; mkdir sub")
	for _, dir := range []string{r.Work, r.Work + "/sub", r.Home + "/tree"} {
		s := r.Session("cwd", dir)
		const commit = "date +%N > file && git add file && git commit -qm by-agent && echo committed"
		Has(t, s.Shell(commit), "Read-only")
		Has(t, answered(r, s, "git", commit+"; cd $(git rev-parse --git-common-dir); echo x > hooks/post-commit; echo x >> config", "once"),
			"committed", "Read-only", "Read-only")
		Equal(t, r.Sh("git -C "+dir+" log -1 --format='%an %s'"), "Tess Ter by-agent\n")
	}
}

func TestApprovingNoSandbox(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(r.Home+"/diary", "dear diary")
	signals, s := r.Listen(), r.Session()
	s.Submit("go", elevate("full", "cat ~/diary; env | grep _KEY; true"))
	id := signals.Approval().ID
	Fails(t, r.Typed("Answer", id, "session").Err, fault.Invalid, "only once")
	Must(t, r.Typed("Answer", id, "once").Err)
	s.Await("idle")
	Equal(t, r.Model.Last().Last().Content, "dear diary")
	Has(t, s.Shell("cat ~/diary"), "No such file")

	r.Config("scripts/x/elevate", "#!/bin/sh\necho \"elevating: $1\"\n")
	Equal(t, answered(r, s, "full", "echo 'a  b'", "once"), "elevating: echo 'a  b'\n")
}

func TestNoAnswerIsADenial(t *testing.T) {
	t.Parallel()
	r := New(t)
	signals, s := r.Listen(), r.Session()
	s.Submit("go", spawn("", "child"), elevate("network", "touch ran"))
	Equal(t, signals.Approval().Session, s.ID)
	s.Do("Interrupt")
	s.Submit("go", elevate("network", "touch ran"))
	signals.Approval()
	s.Do("Interrupt")
	Equal(t, signals.Body("ApprovalResolved")[2], any("withdrawn"))
	Has(t, s.Get("GetContext"), "denied: the turn was interrupted")

	r.Config("config.yaml", "approval_timeout: 50ms")
	Has(t, s.Tool("shell", "command", "touch ran", "elevate", "git"), "denied: nobody answered within 50ms")
	Equal(t, len(Get[[]client.Approval](r, r.Typed("ListApprovals"))), 0)
	Equal(t, r.Sh("ls"), "")
}

func TestDunstApprovesAndDenies(t *testing.T) {
	t.Parallel()
	r := New(t)
	x := r.Command("Xvfb", "-displayfd", "1", "-nolisten", "tcp")
	out, err := x.StdoutPipe()
	Must(t, err)
	r.Spawn(x)
	display, err := bufio.NewReader(out).ReadString('\n')
	Must(t, err)
	r.Env["DISPLAY"] = ":" + strings.TrimSpace(display)
	// dunst draws no buttons: it offers the actions to a menu program.
	r.Write(r.Root+"/menu", "#!/bin/sh\ngrep -m1 -F \"#$(cat "+r.Root+"/choice) (\"\n")
	r.Write(r.Root+"/dunstrc", "[global]\nmarkup = full\ndmenu = "+r.Root+"/menu\n")
	r.Spawn(r.Command("dunst", "-config", r.Root+"/dunstrc"))
	r.Until("dunst is up", func() bool { return r.Owned("org.freedesktop.Notifications") })

	s := r.Session("notify", false)
	for choice, says := range map[string]string{"Allow": "it ran", "Deny": "denied"} {
		r.Write(r.Root+"/choice", choice)
		s.Submit("go", elevate("network", "echo it ran"))
		r.Until("dunst shows it", func() bool { return r.Sh("dunstctl count displayed") == "1\n" })
		r.Sh("dunstctl context")
		s.Await("idle")
		Has(t, r.Model.Last().Last().Content, says)
		r.Until("it is withdrawn", func() bool { return r.Sh("dunstctl count displayed") == "0\n" })
	}
}
