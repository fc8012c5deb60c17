package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	. "ollie/e2e/rig"
	"ollie/runtime/limit"
)

func TestShellOutput(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session()
	Equal(t, s.Shell("true"), "(no output)")
	Equal(t, s.Shell(`printf 'a\0\377ok'`), "a\uFFFD\uFFFDok")
	Equal(t, s.Shell("echo out; echo err >&2; echo out; exit 3"), "out\nerr\nout\nerror: exit status 3")
	Equal(t, s.Shell("kill -9 $$"), "error: exit status 137")
	Equal(t, s.Shell("cat <<'END' | wc -c\n"+strings.Repeat("x", 200_000)+"\nEND"), "200001\n")
	Equal(t, s.Shell("yes | head -1; kill -TERM 1; echo alive"), "y\nalive\n")

	long := s.Shell("echo first; seq 750000; echo last; exit 1")
	Has(t, long, "first\n1\n", "bytes left out; all of it is in /tmp/", "750000\nlast\nerror: exit status 1")
	Equal(t, len(long) <= limit.ToolResult, true)
	saved := regexp.MustCompile(`/tmp/output-\w+\.txt`).FindString(long)
	Has(t, s.Tool("file_read", "path", saved, "offset", 400_001, "limit", 1), "400001\t400000\n")
}

func TestShellNeverHangs(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session()
	Equal(t, s.Shell("(until [ -e go ]; do echo noise; sleep 0.01; done; touch lived) >/dev/null & sleep 500 & echo started"), "started\n")
	s.Shell("(until [ -e go ]; do sleep 0.01; done; echo late; touch wrote) &")
	r.Write("go", "")
	r.Until("the children have gone on", func() bool { return r.Sh("ls") == "go\nlived\nwrote\n" })
	Has(t, s.Shell("read -r answer || echo no stdin; cat /dev/tty; echo $PAGER $GIT_TERMINAL_PROMPT"), "no stdin", "No such device", "cat 0")
	Has(t, s.Tool("shell", "command", "echo so far; sleep 500", "timeout", 2), "so far\nerror: timed out after 2s")
}

func TestFileTools(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session()
	Equal(t, s.Tool("file_write", "path", "a/b/c.txt", "content", "one\ntwo\ntwo\n"), "wrote 12 bytes to a/b/c.txt")
	Equal(t, s.Tool("file_read", "path", "a/b/c.txt"), "1\tone\n2\ttwo\n3\ttwo\n")
	Equal(t, s.Tool("file_read", "path", "a/b/c.txt", "offset", 2, "limit", 1), "2\ttwo\n[more follows: read on with offset 3]")
	Has(t, s.Tool("file_read", "path", "a/b/c.txt", "offset", 9), "has 3 lines")
	Has(t, s.Tool("file_edit", "path", "a/b/c.txt", "old", "two", "new", "2"), "occurs 2 times")
	Has(t, s.Tool("file_edit", "path", "a/b/c.txt", "old", "six", "new", "6"), "not found")
	s.Tool("file_edit", "path", "a/b/c.txt", "old", "two", "new", "2", "all", true)
	s.Tool("file_edit", "path", "a/b/c.txt", "old", "one\n", "new", "")
	Equal(t, r.Read("a/b/c.txt"), "2\n2\n")

	r.Write("a/b/c.txt", "3\n2\n")
	r.Crash()
	Has(t, s.Tool("file_edit", "path", "a/b/c.txt", "old", "2", "new", "x"), "changed since you read it")
	Has(t, s.Tool("file_write", "path", "a/b/c.txt", "content", "x"), "changed since you read it")
	s.Tool("file_read", "path", "a/b/c.txt")
	Equal(t, s.Tool("file_edit", "path", "a/b/c.txt", "old", "2", "new", "x"), "edited a/b/c.txt at line 2")

	r.Write("binary", "a\x00b")
	r.Sh("mkfifo pipe; touch empty")
	for path, says := range map[string]string{"binary": "binary file", "pipe": "not a regular file", "a": "is a directory", "absent": "no such file", "empty": "empty file"} {
		Has(t, s.Tool("file_read", "path", path), says)
	}
}

func TestEditKeepsBytesModesAndLinks(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session()
	r.Write("dos", "\xef\xbb\xbfa\r\nb\r\nc\r\nlatin \xe9\n")
	s.Tool("file_edit", "path", "dos", "old", "a\nb", "new", "x\ny\nz")
	Equal(t, r.Read("dos"), "\xef\xbb\xbfx\r\ny\r\nz\r\nc\r\nlatin \xe9\n")

	r.Write("script", "#!/bin/sh\necho old\n")
	r.Sh("chmod 750 script; ln -s script link")
	s.Tool("file_edit", "path", "link", "old", "old", "new", "new")
	Equal(t, r.Sh("stat -c '%a %F' script link; ./script; ln script hard"), "750 regular file\n777 symbolic link\nnew\n")
	s.Tool("file_edit", "path", "hard", "old", "new", "new", "newer")
	Equal(t, r.Sh("./script; ls -A"), "newer\ndos\nhard\nlink\nscript\n")
}

func TestGlobAndGrepHonourGitignore(t *testing.T) {
	t.Parallel()
	r := New(t)
	for _, name := range []string{"a.go", "src/b.go", "src/deep/c.go", "src/gen.go", "build/d.go", "keep.log", "drop.log", "local.go"} {
		r.Write(name, "package x\r\n// Needle in "+name+"\n")
	}
	r.Write("blob.go.bin", "Needle\x00")
	r.Write(".gitignore", "build/\r\n*.log\n!keep.log\n")
	r.Write("src/.gitignore", "/gen.go\n")
	r.Sh("git init -q; echo local.go >> .git/info/exclude")
	s := r.Session()
	Equal(t, s.Tool("file_glob", "pattern", "*.go"), "a.go\nsrc/b.go\nsrc/deep/c.go\n")
	Equal(t, s.Tool("file_glob", "pattern", "src/*.go"), "src/b.go\n")
	Equal(t, s.Tool("file_glob", "pattern", "**/*.{go,log}", "path", "src"), "src/b.go\nsrc/deep/c.go\n")
	Equal(t, s.Tool("file_glob", "pattern", "*.go", "path", "build"), "build/d.go\n")
	Equal(t, s.Tool("file_grep", "pattern", "(?i)needle in [ak]"), "a.go:2:// Needle in a.go\nkeep.log:2:// Needle in keep.log")
	Equal(t, s.Tool("file_grep", "pattern", "^package x$", "path", "src/b.go"), "src/b.go:1:package x")
	Has(t, s.Tool("file_grep", "pattern", "("), "error: ", "missing closing )")
	r.Sh("seq 200000 > many")
	Has(t, s.Tool("file_grep", "pattern", "1"), "many:1:1\n", "more matches follow")
	Equal(t, s.Tool("file_grep", "pattern", "^19999[89]$"), "many:199998:199998\nmany:199999:199999")
}

// The toolchains are those of whoever runs the tests, wherever they are
// installed. Each project has a dependency that is only in a cache.
func TestBuildsWorkInTheSandbox(t *testing.T) {
	t.Parallel()
	r := Prepare(t)
	own, _ := os.UserHomeDir()
	env := map[string]string{"PATH": os.Getenv("PATH"), "RUSTUP_HOME": own + "/.rustup", "PYENV_ROOT": own + "/.pyenv"}
	modules, err := exec.Command("go", "env", "GOMODCACHE").Output()
	Must(t, err)
	env["GOMODCACHE"] = strings.TrimSpace(string(modules))
	r.Start()

	dependency := regexp.MustCompile(`github.com/tidwall/match v\S+`).FindString(r.Read(Source() + "/go.mod"))
	r.Write("go.mod", "module x\ngo 1.24\nrequire "+dependency+"\n")
	r.Write("go.sum", r.Read(Source()+"/go.sum"))
	r.Write("x_test.go", "package x\nimport (\"testing\"; \"github.com/tidwall/match\")\nfunc TestX(t *testing.T) { if !match.Match(\"a\", \"*\") { t.Fail() } }\n")
	r.Write("package.json", `{"scripts": {"test": "greet"}}`)
	r.Write("node_modules/.bin/greet", "#!/usr/bin/env node\nconsole.log('node passed')\n")
	r.Write("Cargo.toml", "[package]\nname = \"x\"\nversion = \"0.1.0\"\nedition = \"2021\"\n")
	r.Write("src/lib.rs", "#[test]\nfn passes() {}\n")
	r.Write("test_x.py", "def test_x():\n    assert 1 + 1 == 2\n")
	s := r.Session("env", env)
	// Compiling the standard library anew would take most of the suite's time.
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	Must(t, err)
	goTest := r.Agent(`{"autoLoad": ["shell"], "sandbox": {"write": ["`+strings.TrimSpace(string(cache))+`"]}}`, "env", env)
	Has(t, goTest.Shell("GOCACHE="+strings.TrimSpace(string(cache))+" go test -vet=off ."), "ok  \tx")
	Has(t, s.Shell("go list -deps -test . | grep match; touch $(go env GOCACHE)/x && echo writable"), "tidwall/match", "writable")
	Has(t, s.Shell("npm test"), "node passed")
	Has(t, s.Shell("cargo test --lib"), "1 passed")
	Has(t, s.Shell("python3 -m pytest"), "1 passed")
}

func TestAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	r := PrepareHome(t)
	r.Write(r.Home+"/.local/bin/own-tool", "#!/bin/sh\necho own tool\n")
	r.Write("locked", "old")
	r.Env["PATH"] = r.Home + "/.local/bin:/usr/bin:/bin"
	r.Sh("chmod 444 locked; cp " + Bin() + "/ollie-dbus ~/.local/bin")
	if os.Getuid() == 0 {
		r.Sh("chown -R 65534:65534 " + r.Root)
		r.User = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	r.StartBus()
	r.Spawn(r.Command(r.Home + "/.local/bin/ollie-dbus"))
	r.Until("the daemon is up", func() bool { return r.Call("ListSessions").Err == nil })
	s := r.Session()
	Equal(t, s.Shell("own-tool; test $(id -u) != 0 && mkdir -p /tmp/ro/x ~/.cache && chmod 500 /tmp/ro && touch made"), "own tool\n")
	Has(t, s.Tool("file_edit", "path", "locked", "old", "old", "new", "new"), "permission denied")
	s.Do("KillSession")
	Equal(t, r.Sh("ls . "+r.Paths().Cache+"/tmp"), ".:\nlocked\nmade\n\n"+r.Paths().Cache+"/tmp:\n")
}

func TestExecuteCode(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Config("tools/shout.sh", "#!/bin/sh\n# description: Upper-case the input.\n# args: SUFFIX\ntr a-z A-Z; echo \"$1\"\n")
	r.Config("tools/shout.sh.meta", "Shout only when asked.")
	r.Config("tools/dos", "\ufeff#!/bin/sh\r\n# description: From Windows.\r\necho \"[$1]\"\r\n")
	r.Write("data", "content\n")
	s := r.Agent(`{"autoLoad": ["execute_code", "shout_sh"]}`)
	type step = map[string]any
	Equal(t, s.Tool("execute_code", "code", "print(6 * 7)", "language", "python"), "42\n")
	Has(t, r.Model.Last().System, "## shout_sh\nShout only when asked.")
	Has(t, r.Model.Last().Body.Raw, "Upper-case the input. Arguments: SUFFIX")
	Equal(t, s.Tool("dos", "args", []string{"a"}), "[a]\n")
	Equal(t, s.Tool("shout_sh", "args", []string{"$(id); !"}, "stdin", "a"), "A$(id); !\n")
	Equal(t, s.Tool("execute_code", "steps", []step{
		{"code": "echo warning >&2; echo abc"},
		{"parallel": []step{ // each waits for the other
			{"code": "touch one; until [ -e two ]; do sleep 0.01; done; rev"}, {"code": "touch two; until [ -e one ]; do sleep 0.01; done; wc -c"},
			{"tool": "file_read", "args": step{"path": "data"}},
		}},
		{"tool": "shout.sh", "args": []string{"!"}},
	}), "warning\nCBA\n4\n1\tCONTENT\n!\n")
	Equal(t, s.Tool("execute_code", "steps", []step{{"code": "echo partial; exit 4"}, {"code": "touch never"}}), "partial\nerror: step 1: exit status 4")
	Has(t, s.Tool("execute_code", "steps", []step{{"code": "touch never"}, {"code": "x", "language": "cobol"}}), "step 2: unknown language")
	Has(t, s.Tool("execute_code", "steps", []step{{"code": "yes"}, {"code": "touch never"}}), "limit of 64 MiB")
	Has(t, s.Tool("execute_code", "code", "sleep 500", "timeout", 0.2), "timed out")
	Has(t, s.Tool("execute_code", "code", "cat ~/.config/ollie/config.yaml"), "No such file")
	Lacks(t, r.Sh("ls"), "never")
}

func TestStrict(t *testing.T) {
	t.Parallel()
	r := New(t, "-strict")
	r.Config("tools/hello", "#!/bin/sh\necho hello\n")
	s := r.Session()
	type step = map[string]any
	for range 2 {
		Has(t, s.Shell("touch ran"), "strict")
		Has(t, s.Tool("execute_code", "code", "touch ran"), "strict")
		Has(t, s.Tool("execute_code", "steps", []step{{"tool": "shell", "args": step{"command": "touch ran"}}}), "strict")
		Has(t, s.Tool("execute_code", "steps", []step{{"parallel": []step{{"tool": "hello"}, {"code": "touch ran"}}}}), "strict")
		Equal(t, s.Tool("execute_code", "steps", []step{{"tool": "hello"}}), "hello\n")
		Lacks(t, strings.Join(r.Model.Last().Tools, " "), "shell")
		r.Crash() // without the flag: the session stores its strictness
	}
	Equal(t, r.Sh("ls"), "")
	Equal(t, r.Session().Shell("echo free"), "free\n")
	r.Config("config.yaml", "strict: true")
	Has(t, r.Session().Shell("true"), "strict")
}
