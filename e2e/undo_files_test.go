package e2e

import (
	"os"
	"syscall"
	"testing"

	. "ollie/e2e/rig"
	"ollie/runtime/fault"
)

const exactListing = `find . -name .git -prune -o -printf '%p %M %u %l\n' -type f -exec cksum {} + | sort`

// Each case is the user's files, and what an agent does to them.
var awkwardTurns = map[string][2]string{
	"rename":       {"mkdir -p a/b; echo 1 > a/b/f; echo 2 > g; echo 3 > h", "mv a z; mv g t; mv h g; mv t h"},
	"kinds":        {"mkdir d e; echo 1 > d/f; echo 2 > g; ln -s d l", "mv d/f e; rmdir d; ln -s e d; rm g l; mkdir g l; echo 3 > l/f"},
	"names":        {`for f in 'a b' $'c\nd' $'\xff' -x '%41' '"' é $'\e' $(printf %0255d 0); do echo 1 > "./$f"; done`, `for f in ./*; do echo 2 >> "$f"; done`},
	"line-ends":    {`printf 'a\r\nb\r\n\f\n' > dos; printf a > bare`, `printf 'c\r\n' >> dos; printf b >> bare; touch empty`},
	"read-only":    {"mkdir d; echo 1 > d/f; echo 1 > a; chmod 555 d", "echo 2 > a; echo 2 > d/f; chmod u+w d; echo 3 > d/g; chmod u-w d"},
	"closed":       {"mkdir d; echo 1 > d/f", "chmod 0 d"},
	"newly-hidden": {"mkdir d; echo 1 > d/f; echo 1 > d/g; echo 1 > h", `printf 'd\nh\n' > .gitignore; echo 2 > d/f; rm d/g; echo 2 > h`},
}

// unprivileged starts a daemon for a user whom modes bind.
func unprivileged(t *testing.T) *Rig {
	r := Prepare(t)
	if os.Getuid() == 0 {
		r.Sh("chown -R 65534:65534 " + r.Root)
		r.User = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	r.Start()
	return r
}

func TestUndoOfAwkwardFiles(t *testing.T) {
	t.Parallel()
	r := unprivileged(t)
	top := r.Work
	for name, c := range awkwardTurns {
		r.Work = top
		r.Sh("mkdir " + name + "; cd " + name + "; " + c[0] + "; cp -a . ../copy-" + name)
		r.Work = top + "/" + name
		before, s := r.Sh(exactListing), r.Session()
		Lacks(t, s.Shell(c[1]), "exit")
		after := r.Sh(exactListing)
		Equal(t, r.Run("", "bash", "-c", "set -o pipefail; ollie diff | (cd ../copy-"+name+"; git apply --check --allow-empty)"), Result{})
		for _, step := range [][2]string{{"undo", before}, {"redo", after}, {"undo", before}} {
			Equal(t, r.Run("", "ollie", step[0]).Err, "")
			Equal(t, r.Sh(exactListing), step[1])
		}
	}
}

// A file that only came into view has no copy anywhere, so undo must not delete it.
func TestUndoKeepsWhatWasHidden(t *testing.T) {
	t.Parallel()
	r := unprivileged(t)
	r.Sh(`printf 'local.conf\n/data\n' > .gitignore; mkdir data closed; echo 1 > local.conf; echo 2 > data/db; echo 3 > closed/f; echo 4 > plain; chmod 0 closed`)
	s := r.Session()
	// File times are coarse, and these files must be older than the turn.
	r.Sh("for _ in 1 2; do touch ../then; until touch ../now; [ ../now -nt ../then ]; do sleep 0.01; done; done")
	s.Shell("mv local.conf local.old; mv data moved; chmod 755 closed; mv plain renamed; touch made")
	s.Command("undo")
	Equal(t, r.Sh("chmod 755 closed; grep -r '' * | xargs; ls | xargs"), "closed/f:3 local.old:1 moved/db:2 plain:4\nclosed local.old moved plain\n")

	r.Sh("mv local.old local.conf")
	s.Shell("mv local.conf plain")
	Fails(t, s.Typed("Undo", true).Err, fault.NotFound, `"plain"`, "ignored file was moved over it")
}

func TestUndoInASharedSubdirectory(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Sh("git init -q; mkdir sub; echo '*.o' > .gitignore; echo 0 > top; echo 0 > sub/f; [ $UID != 0 ] || { chown 65534 sub/f; chmod 666 sub/f; }")
	r.Work += "/sub"
	before, one, two := r.Sh(exactListing+"; cat ../top"), r.Session(), r.Session()
	one.Shell("echo 1 >> f; echo 1 > ../top")
	two.Shell("echo 2 >> f; touch a.o")
	Fails(t, one.Typed("Undo", true).Err, fault.Busy, `"f"`)
	two.Do("Compact")
	two.Await("idle")
	two.Command("undo")
	one.Command("undo")
	Equal(t, r.Sh("rm a.o; "+exactListing+"; cat ../top"), before)

	one.Shell("touch made")
	r.Sh("cd ..; mv sub moved; ln -s moved sub")
	Fails(t, one.Typed("Undo", true).Err, fault.NotFound, "moved")
}
