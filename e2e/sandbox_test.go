package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	. "ollie/e2e/rig"
)

const gitInit = "git init -q -b main . && git config user.name T && git config user.email t@example.org && "

func TestSandboxShowsTheProjectAndLittleElse(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(r.Home+"/.ssh/id_ed25519", "PRIVATE")
	r.Write(r.Home+"/diary.txt", "PRIVATE")
	r.Write(r.Home+"/.gitconfig", "[user]\nname = Tess Ter\nemail = t@example.org\n[github]\ntoken = PRIVATE\n")
	r.Config("env", "SOMETHING=PRIVATE\n")
	r.Config("tools/greet", "#!/bin/sh\necho hello\n")
	r.Write(".gitignore", ".env\n")
	r.Write(".env", "PRIVATE")
	r.Write("sub/.env", "PRIVATE")
	r.Write(".env.example", "PUBLIC")
	r.Sh(gitInit + "ln -s ../diary.txt link")
	s := r.Session()

	for _, path := range []string{"~/.ssh/id_ed25519", "~/diary.txt", "~/.config/ollie/env", ".env", "sub/.env", "link"} {
		Has(t, s.Shell("cat "+path), "error: exit status 1")
		Has(t, s.Tool("file_read", "path", path), "error: ")
	}
	Equal(t, s.Tool("file_grep", "pattern", "PRIVATE", "path", r.Home), "no matches")
	Lacks(t, s.Shell("env; cat ~/.gitconfig /proc/*/environ; ls -R "+r.Root+"/run "+r.Paths().Data), Key, "DBUS_", "active-sessions", "bus\n")
	Lacks(t, s.Chat(), "= PRIVATE", "= 1\tPRIVATE", "token")
	Equal(t, s.Shell("cat .env.example; ~/.config/ollie/tools/greet; git config --global user.name"), "PUBLIChello\nTess Ter\n")

	for _, path := range []string{".git/hooks/pre-commit", ".git/config", "/usr/x", "/etc/x", "/x", "~/.config/ollie/tools/x"} {
		Has(t, s.Shell("echo x >> "+path), "Read-only file system")
		Has(t, s.Tool("file_write", "path", path, "content", "x"), "read-only file system", "the sandbox")
	}
	Has(t, s.Tool("file_write", "path", "~/.bashrc", "content", "x"), "error: ", "was not written", "only a cache")
	Has(t, s.Tool("file_write", "path", "/tmp/note", "content", "x"), "wrote 1 bytes")
	Has(t, s.Shell("mv .git old"), "busy")
	Equal(t, s.Shell("echo a > made; echo b > ~/cached; echo c > /tmp/scratch; tty; cat"), "not a tty\n")
	Equal(t, r.Read("made"), "a\n")
	Equal(t, r.Read(r.Home+"/cached"), "")
	// The home is the project's, and /tmp is the session's.
	Has(t, r.Session().Shell("cat ~/cached /tmp/scratch"), "b\n", "No such file")
	Has(t, r.Session("variables", map[string]string{"customer": "a"}).Shell("cat ~/cached"), "No such file")
	r.Crash()
	Equal(t, s.Shell("cat /tmp/scratch"), "c\n")
}

func TestEnvFilesStayDenied(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(".gitignore", ".env*\n")
	s := r.Session()
	s.Shell("true")
	r.Write(".env", "PRIVATE") // after the sandbox started
	Lacks(t, s.Shell("cat .env"), "PRIVATE")
	r.Sh("echo PRIVATE2 > new && mv new .env") // as an editor saves
	Lacks(t, s.Shell("cat .env"), "PRIVATE")
	s.Shell(": > .gitignore")
	Lacks(t, r.Session().Shell("cat .env"), "PRIVATE")
}

func TestEnvFilesOutsideARepository(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(".env", "PRIVATE")
	r.Write("api/prod.env", "PRIVATE")
	r.Write(".env.example", "template ")
	r.Write("clone/.env", "tracked")
	r.Sh("cd clone && " + gitInit + "git add .env")
	s := r.Session()
	Lacks(t, s.Shell("cat .env api/prod.env"), "PRIVATE")
	Equal(t, s.Shell("cat .env.example clone/.env"), "template tracked")
}

func TestSandboxHasItsOwnLoopback(t *testing.T) {
	t.Parallel()
	r := New(t)
	reach := "exec 3<>/dev/tcp/127.0.0.1/" + r.Model.URL[strings.LastIndexByte(r.Model.URL, ':')+1:] + " && echo reached"
	s := r.Session()
	Has(t, s.Shell(reach), "refused")
	s.Shell("python3 -m http.server 8123 --bind 127.0.0.1 >/dev/null 2>&1 &")
	Has(t, s.Shell("until (exec 3<>/dev/tcp/127.0.0.1/8123) 2>/dev/null; do sleep 0.05; done; echo up"), "up")

	open := r.Agent(`{"autoLoad": ["shell"], "sandbox": {"network": true}}`)
	Equal(t, open.Shell(reach), "reached\n")
	name := fmt.Sprintf("ollie-test-%d", os.Getpid())
	listener, err := net.Listen("unix", "@"+name)
	Must(t, err)
	defer listener.Close()
	Has(t, open.Shell(`python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("\0`+name+`")'`), "PermissionError")
}

func TestSandboxInASubdirectoryAndAWorktree(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write("top.txt", "top\n")
	r.Write("sub/a.txt", "a\n")
	r.Sh(gitInit + "git add . && git commit -qm first && git worktree add -q ../tree")
	sub := r.Session("cwd", r.Work+"/sub")
	Has(t, sub.Shell("cat ../top.txt; git log --format=%s; touch b.txt && echo wrote; touch ../c.txt"), "top\nfirst\nwrote\n", "Read-only")
	tree := r.Session("cwd", r.Home+"/tree")
	Has(t, tree.Shell("git log --format=%s; echo x > .git; git commit --allow-empty -m x"), "first\n", "Read-only", "Read-only")

	// A .git file is anyone's to write, so it cannot bring in what it names.
	r.Write(r.Home+"/secret/key", "PRIVATE")
	r.Write(r.Home+"/download/.git", "gitdir: "+r.Home+"/secret\n")
	Lacks(t, r.Session("cwd", r.Home+"/download").Shell("cat ~/secret/key"), "PRIVATE")
}

func TestSandboxAtOrAboveHome(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(r.Home+"/notes.txt", "notes\n")
	r.Write(r.Home+"/.netrc", "PRIVATE")
	for _, cwd := range []string{r.Home, r.Root, "/"} {
		s := r.Session("cwd", cwd)
		Has(t, s.Shell("cat ~/notes.txt ~/.netrc; touch ~/new; touch ~/work/new; ls ~/.config; ls "+r.Root+"/run/bus"),
			"notes\n", "No such file", "Read-only", "Read-only", "No such file", "No such file")
	}
	Has(t, r.Session("cwd", r.Home+"/.config").Shell("cat ollie/config.yaml; touch ollie/env; mv ollie x"), "No such file", "Read-only", "busy")
	Has(t, r.Session("cwd", r.Paths().Config).Shell("ls"), "error: tools cannot work in")
}

func TestProfileWidensAndNarrowsTheSandbox(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(r.Home+"/docs/a", "doc\n")
	r.Write(r.Home+"/out/a", "")
	s := r.Agent(`{"autoLoad": ["shell"], "sandbox": {"read": ["~/docs", "~/.config"], "write": "$HOME/out"}}`)
	Has(t, s.Shell("cat ~/docs/a; echo b > ~/out/b; touch ~/docs/b; cat ~/.config/ollie/config.yaml"), "doc\n", "Read-only", "No such file")
	Equal(t, r.Read(r.Home+"/out/b"), "b\n")

	for _, agent := range []string{"copilot", "navigator", "explorer", "librarian", "theo", "observer", "panelist", "foreman"} {
		s := r.Session("agent", agent)
		Has(t, s.Shell("touch made"), "error: ")
		Has(t, s.Tool("file_write", "path", "made", "content", "x"), "error: ")
		Has(t, s.Tool("shell", "command", "touch made", "elevate", "full"), "error: ")
	}
	Equal(t, r.Sh("ls"), "")
}

func TestSymlinkLeftInTheCacheLeadsNowhere(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Session().Shell("ln -s /oldroot" + r.Root + " ~/.config")
	r.Config("tools/x", "true")
	Equal(t, r.Session().Shell("ls ~/.config/ollie/tools"), "x\n")
	Lacks(t, r.Sh("ls "+r.Root), "ollie")
}

func TestSandboxFailsClosed(t *testing.T) {
	t.Parallel()
	r := Prepare(t)
	r.Write(r.Root+"/bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n")
	r.Env["PATH"] = r.Root + "/bin:" + r.Env["PATH"]
	r.Start()
	s := r.Session()
	Has(t, s.Shell("touch ran"), "error: the sandbox cannot start", "uid map", "bwrap-userns-restrict")
	Has(t, s.Tool("file_write", "path", "ran", "content", "x"), "error: the sandbox cannot start")
	Equal(t, r.Sh("ls"), "")
	Has(t, r.Run("", "ollie", "doctor").Out, "FAIL sandbox", "bwrap-userns-restrict")
}

func TestYolo(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write(r.Home+"/diary.txt", "diary")
	sandboxed := r.Session()
	r.Crash("-yolo")
	free := r.Session()
	Equal(t, free.Shell("cat ~/diary.txt"), "diary")
	Has(t, free.Tool("file_read", "path", "~/diary.txt"), "diary")
	Lacks(t, free.Shell("env"), "_KEY")
	Has(t, sandboxed.Shell("cat ~/diary.txt"), "No such file")
	Has(t, r.Session("agent", "explorer").Shell("touch x"), "Read-only")
	r.Crash()
	Has(t, free.Shell("cat ~/diary.txt"), "No such file")
}
