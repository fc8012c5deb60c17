package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
	"ollie/runtime/fault"
)

// TestVolumesGuide follows docs/volumes.md. A block after a line such as
// "`support.yaml`:" is that file, and a console block is a transcript.
func TestVolumesGuide(t *testing.T) {
	t.Parallel()
	r := New(t)
	blocks, commands := strings.Split(r.Read(Source()+"/docs/volumes.md"), "```"), 0
	for i := 1; i < len(blocks); i += 2 {
		language, body, _ := strings.Cut(blocks[i], "\n")
		if before := strings.Split(strings.TrimSpace(blocks[i-1]), "`"); language != "console" {
			r.Write(r.Paths().Tilde(before[len(before)-2]), body)
			continue
		}
		for _, step := range strings.Split("\n"+body, "\n$ ")[1:] {
			command, want, _ := strings.Cut(step, "\n")
			got := r.Run("", "bash", "-c", "exec 2>&1; "+command).Out
			Equal(t, command+"\n"+strings.TrimSpace(strings.ReplaceAll(got, r.Home, "~")), command+"\n"+strings.TrimSpace(want))
			commands++
		}
	}
	if commands < 12 {
		t.Errorf("the guide has only %d commands", commands)
	}
}

const (
	tenMB   = 10 << 20
	volumes = `volumes:
  data: {kind: managed-local, size_limit: 10 mb}
  free: {kind: managed-local, size_limit: unlimited}
  book: {kind: local-path, path: ~/book, access: read_only, size_limit: unlimited}
`
	dataMount = `{"autoLoad": ["shell"], "vfs": {"mode": "per_session", "cwd": "/data", "mounts": {"/data": {"volume": "data"}, "/again": {"volume": "data"}}}}`
)

func withVolumes(t *testing.T) (r *Rig, dir string) {
	t.Parallel()
	r = New(t)
	r.Config("config.yaml", volumes)
	r.Write(r.Home+"/book/page", "page\n")
	return r, r.Paths().Data + "/volumes"
}

func used(r *Rig) int64 { return Get[[]client.Volume](r, r.Typed("ListVolumes"))[1].Used }

func TestEightWritersCannotPassTheLimit(t *testing.T) {
	r, dir := withVolumes(t)
	r.Config("agents/writer.json", dataMount)
	r.Write("fill.sh", `for at in data again; do dd if=/dev/urandom of=/$at/$1-$at bs=$2 status=none & done; wait`)
	var writers sync.WaitGroup
	for i, size := range []string{"4097", "64k", "1M", "3000001"} {
		writers.Go(func() {
			Equal(t, strings.Count(r.Run("", "ollie", "run-code", "fill.sh", "-a", "writer", "--", strconv.Itoa(i), size).Err, "Disk quota exceeded"), 2)
		})
	}
	writers.Wait()
	Equal(t, r.Sh("cat "+dir+"/data/* | wc -c"), "10485760\n")

	r.Crash()
	s := r.Session("agent", "writer")
	Has(t, s.Shell("echo >> more"), "Disk quota exceeded")
	Has(t, s.Tool("file_write", "path", "more", "content", "x"), "disk quota exceeded", "the volume data is at its size limit")
	Equal(t, s.Shell("rm *; head -c 10M /dev/zero > all; df -k --output=size,avail . | tail -1 | xargs"), "10240 0\n")
	r.Stop(syscall.SIGKILL)
	r.Until("the mount has gone", func() bool { return !strings.Contains(r.Read("/proc/mounts"), r.Root) })
}

func TestEveryWayToGrowIsCounted(t *testing.T) {
	r, _ := withVolumes(t)
	s := r.Agent(dataMount)
	const refused = "isk quota exceeded"
	for command, says := range map[string]string{
		"truncate -s 11M a": refused, "fallocate -l 11M a": refused, "touch a; fallocate -n -l 11M a": "unsupported",
		"dd if=/dev/zero of=a bs=1 count=1 seek=11M":                                            refused,
		"head -c 6M /dev/zero > a; cp a b":                                                      refused,
		"head -c 6M /dev/zero > a; cp --reflink=always a b || echo no reflink":                  "no reflink",
		"head -c 6M /dev/zero > a; exec 3< a; rm a; head -c 5M /dev/zero > b":                   refused,
		"head -c 6M /dev/zero > a; ln a b; rm a; head -c 5M /dev/zero > c":                      refused,
		"mkdir d; head -c 6M /dev/zero > d/a; chmod 0 d; head -c 5M /dev/zero > b; chmod 700 d": refused,
		"head -c 6M /dev/zero > a; ln a b; head -c 4M /dev/zero > c && echo fits":               "fits",
		"head -c 6M /dev/zero > a; touch b; mv b a; head -c 10M /dev/zero > c && echo fits":     "fits",
		"for i in 1 2 3; do head -c 9M /dev/zero > a || exit; done; echo fits":                  "fits",
		"head -c 10M /dev/zero > a; echo x | dd of=a conv=notrunc status=none && echo fits":     "fits",
	} {
		Has(t, command+"\n"+s.Shell(command), "\n", says)
		if used(r) > tenMB {
			t.Errorf("%s left %d bytes", command, used(r))
		}
		s.Shell("rm -rf /data/*")
	}
}

func TestAChangeOnTheHostShowsInALimitedVolume(t *testing.T) {
	r, dir := withVolumes(t)
	s := r.Agent(dataMount)
	Equal(t, s.Shell("echo old > note; cat note"), "old\n")
	r.Write(dir+"/data/note", "new\n")
	Equal(t, s.Shell("until grep -q new note; do sleep 0.05; done; cat note"), "new\n")
}

func TestRoots(t *testing.T) {
	r, dir := withVolumes(t)
	r.Write("project-file", "")
	root := func(vfs string) *Session { return r.Agent(`{"autoLoad": ["shell"], "vfs": ` + vfs + `}`) }

	s := root(`{"mode": "ephemeral"}`)
	Equal(t, s.Shell("echo a > /note; cat note; pwd"), "a\n/\n")
	Has(t, s.Shell("cat /note; ls "+r.Work), "No such file", "No such file")

	s = root(`{"mode": "per_session", "cwd": "/w/x", "mounts": {"/deep/free": {"volume": "free"}, "/book": {"mode": "named", "volume": "book"}}}`)
	s.Tool("file_write", "path", "note", "content", "kept\n")
	Has(t, r.Model.Last().System, "Working directory: /w/x", "/ per_session read_write limit=-1\n/book book read_only limit=-1\n/deep/free free read_write")
	r.Crash()
	Equal(t, s.Shell("cp /w/x/note copy; mv copy /deep/free/; cat /deep/free/copy; ls"), "kept\nnote\n")
	Has(t, s.Shell("mv /deep/free /deep/x; mv /deep /x; rmdir /book; rm /bin; touch /usr/x"), "busy", "busy", "busy", "directory", "Read-only")
	Has(t, s.Tool("file_write", "path", "/book/page", "content", ""), "/book/page is in the volume book, mounted read-only at /book", "fs_info")
	Equal(t, s.Tool("fs_info"), s.Shell("cat /.ollie/fs_info"))
	Has(t, s.Tool("shell", "command", "true", "elevate", "full"), "only in its mounts")
	Equal(t, s.Ask("go", spawn("", "read"), Use("shell", "command", "cat note")).Status, "done")
	Equal(t, r.Model.Requests()[len(r.Model.Requests())-2].Last().Content, "kept\n")
	s.Do("KillSession")
	Equal(t, r.Sh("find "+r.Paths().Data+"/roots -name note")+r.Read(dir+"/free/copy"), "kept\n")

	root(`{"mode": "named", "volume": "data"}`).Shell("echo lasting > /note")
	Equal(t, root(`{"mode": "named", "volume": "data"}`).Shell("cat /note"), "lasting\n")
	Has(t, root(`{"mode": "named", "volume": "book"}`).Shell("cat /page; touch /new"), "page\n", "Read-only")
	Equal(t, r.Sh("ls -A ~/book"), "page\n")

	beside := r.Agent(`{"autoLoad": ["shell"], "vfs": {"mounts": {"/memory": {"volume": "data", "access": "read_only"}}}}`, "cwd", r.Home)
	Has(t, beside.Shell("ls work; cat /memory/note; touch /memory/x; ls book/page"), "project-file", "lasting", "Read-only", "No such file")
}

func TestCustomersShareNothing(t *testing.T) {
	r, dir := withVolumes(t)
	r.Config("agents/support.yaml", `variables: {customer: {required: true}}
vfs: {mode: per_session, mounts: {/memory: {volume: data, subPath: "customers/${vars.customer}"}}}`)
	session := func(name string) *Session {
		return r.Session("agent", "support", "variables", map[string]string{"customer": name})
	}
	first, second := session("first"), session("second")
	const places = "/memory/note /note /tmp/note ~/note /dev/shm/note"
	first.Shell("echo PRIVATE | tee " + places)
	first.Tool("memory_remember", "text", "PRIVATE")
	Lacks(t, second.Shell("ln -s ../first /memory/up; ln -s "+dir+"/data/customers/first /memory/abs; cat /memory/{up,abs,../first}/note "+places)+
		second.Tool("file_read", "path", "/memory/up/note")+second.Tool("memory_recall"), "PRIVATE")
	r.Crash()
	Equal(t, first.Shell("cat /memory/note"), "PRIVATE\n")

	r.Sh("ln -s first " + dir + "/data/customers/third")
	Has(t, session("third").Shell("cat /memory/note"), "error: cannot mount data", "symlink")
	for _, bad := range []string{"..", ".", "a/b", strings.Repeat("x", 300)} {
		Fails(t, r.Typed("Create", r.Work, client.Options{"agent": "support", "variables": map[string]string{"customer": bad}}).Err, fault.Invalid, "one directory's name")
	}
	Fails(t, r.Call("CreateSession", r.Work, "", "", "support").Err, fault.Invalid, "needs the variable customer")
	Fails(t, r.Session().Call("SetConfig", "agent", "support").Err, fault.Invalid, "needs the variable customer")
	Has(t, r.Session("variables", map[string]string{"customer": "first"}).Ask("go", spawn("support", "look")).Status, "done")
	Has(t, r.Model.Last().Last().Content, "cannot have another vfs")
}

func TestBadVolumesAreRefusedBeforeAnythingIsMade(t *testing.T) {
	r, dir := withVolumes(t)
	for vfs, says := range map[string]string{
		`{mounts: {/usr/x: {volume: data}}}`:                    "system directory /usr",
		`{mounts: {/a: {volume: data}, /a/b: {volume: free}}}`:  "as /a/b is in /a",
		`{mounts: {a: {volume: data}}}`:                         "absolute path",
		`{mounts: {/a/../usr: {volume: data}}}`:                 "plain absolute path",
		`{mounts: {/a: {volume: data, subpath: x}}}`:            `did you mean "subPath"?`,
		`{mounts: {/a: {volume: data, subPath: ../x}}}`:         "one directory's name",
		`{mounts: {/a: {volume: data, subPath: "x${vars.v}"}}}`: "whole part",
		`{mounts: {/a: {volume: data, subPath: "${vars.v}"}}}`:  "list it under `variables:`",
		`{mounts: {/a: {mode: ephemeral}}}`:                     "must be named",
		`{mode: named}`:                                         "needs `volume:`",
		`{volume: data}`:                                        "go with `mode: named`",
		`{cwd: /elsewhere}`:                                     "in one of the mounts",
	} {
		r.Write("bad.yaml", "vfs: "+vfs)
		result := r.Run("", "ollie", "agent", "apply", "bad.yaml")
		Equal(t, result.Code, 1)
		Has(t, result.Err, "bad.yaml: ", says)
	}
	Lacks(t, r.Sh("ollie agent ls; ollie volume ls; ls "+filepath.Dir(dir)), "bad", "\nvolumes\n")

	for declaration, says := range map[string]string{
		"{kind: managed-local}": "size_limit is required", "{kind: managed-local, size_limit: lots}": "line 1: volumes.v.size_limit: must be a size",
		"{kind: managed-local, size_limit: 1.000MB}": "must be a size", "{kind: local-path, size_limit: 1GB}": "needs a path", "{size_limit: 1GB}": "kind must be",
	} {
		r.Config("config.yaml", "volumes: {v: "+declaration+"}")
		Fails(t, r.Typed("ListVolumes").Err, fault.Config, says)
	}
	for path, says := range map[string]string{"~/absent": "never makes a local-path volume", "~/.config": "no sandbox may see"} {
		r.Config("config.yaml", "volumes: {data: {kind: local-path, size_limit: 1MB, path: "+path+"}}")
		Has(t, r.Agent(dataMount).Shell("true"), says)
	}
	Lacks(t, r.Sh("ls ~"), "absent")

	r.Config("config.yaml", volumes)
	r.Crash("-yolo")
	Fails(t, r.Call("CreateSession", r.Work, "", "", "tested").Err, fault.Denied, "without -yolo")
}

func TestAVolumeThatIsNoLongerDeclared(t *testing.T) {
	r, _ := withVolumes(t)
	s := r.Agent(dataMount)
	s.Shell("echo kept > note")
	r.Config("config.yaml", "volumes: {other: {kind: managed-local, size_limit: 1MB}}")
	r.Crash()
	Has(t, s.Chat(), "echo kept")
	Has(t, s.Shell("cat note"), "no tool will run", `the volume "data" is not declared`, "declared volumes: other")
	r.Config("config.yaml", volumes)
	Equal(t, s.Shell("cat note"), "kept\n")
}

func TestALimitThatCannotBeEnforcedIsRefused(t *testing.T) {
	t.Parallel()
	r := Prepare(t)
	r.Config("config.yaml", volumes)
	r.Write(r.Root+"/bin/fusermount3", "#!/bin/sh\necho 'fuse: device not found' >&2\nexit 1\n")
	r.Env["PATH"] = r.Root + "/bin:" + r.Env["PATH"]
	r.Start()
	Has(t, r.Agent(dataMount).Shell("touch /data/x"), "cannot be enforced", "device not found", "install fuse3", "size_limit: unlimited")
	Equal(t, r.Sh("ls "+r.Paths().Data+"/volumes/data"), "")
}

func TestAKilledLimiterIsReplaced(t *testing.T) {
	r, _ := withVolumes(t)
	s := r.Agent(dataMount)
	s.Shell("head -c 9M /dev/zero > a")
	for _, child := range strings.Fields(r.Sh(fmt.Sprintf("cat /proc/%d/task/*/children", r.Daemon.Process.Pid))) {
		if pid, _ := strconv.Atoi(child); strings.Contains(r.Read("/proc/"+child+"/cmdline"), "--volume-limit") {
			Must(t, syscall.Kill(pid, syscall.SIGKILL))
			r.Until("it has gone", func() bool { _, err := os.Stat("/proc/" + child); return err != nil })
		}
	}
	Has(t, s.Shell("head -c 2M /dev/zero > b"), "Disk quota exceeded")
	Equal(t, used(r), tenMB)
}

func TestRunCode(t *testing.T) {
	r, _ := withVolumes(t)
	r.Write("script", "#!/usr/bin/env python3\r\nimport sys\r\nprint(sys.stdin.read(), sys.argv[1:])\r\nsys.exit('failed')\r\n")
	Equal(t, r.Run("in", "ollie", "run-code", "script", "--", "-x", "a b"), Result{Out: "in ['-x', 'a b']\n", Err: "failed\n", Code: 1})
	r.Write("big.sh", "head -c 5000000 /dev/zero; exit 7")
	result := r.Run("", "ollie", "run-code", "big.sh")
	Equal(t, []int{len(result.Out), result.Code}, []int{5_000_000, 7})
	r.Write("mystery", "text")
	Has(t, r.Run("", "ollie", "run-code", "mystery").Err, "#! line")
	Equal(t, r.Sh("ollie ls"), "")
	Equal(t, len(r.Model.Requests()), 0)
}
