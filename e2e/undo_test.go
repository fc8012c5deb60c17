package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	. "ollie/e2e/rig"
	"ollie/runtime/fault"
	"ollie/runtime/limit"
)

const treeListing = `find . -path ./.git -prune -o -printf '%p %M %l\n' -type f -exec cat {} \; | sort`

func TestUndoAndRedo(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write("main.go", "one\ntwo\n")
	r.Write("old/gone.txt", "gone\n")
	r.Write(".gitignore", "build/\n")
	r.Sh(gitInit + "git add . && git commit -qm first && echo staged > staged && git add staged && git stash -q && echo staged > staged && git add staged")
	const gitState = "find .git -type f -exec sha256sum {} + | sort"
	s, git, trees := r.Session("name", "job"), r.Sh(gitState), []string{r.Sh(treeListing)}
	s.Ask("edit", Use("file_edit", "path", "main.go", "old", "two", "new", "2"), Use("shell", "command", "rm -r old; chmod +x main.go; ln -s main.go link; echo new > new"))
	trees = append(trees, r.Sh(treeListing))
	s.Ask("talk")
	s.Ask("delegate", spawn("", "more"), Use("shell", "command", "echo three >> main.go"))
	trees = append(trees, r.Sh(treeListing))
	context := s.Get("GetContext")
	r.Crash()

	Has(t, r.Sh("ollie turns job"), "1     5        edit", "2     0        talk", "3     1        delegate")
	Has(t, r.Sh("ollie diff job"), "--- a/main.go\n+++ b/main.go\n", "+three\n")
	patch := r.Sh("ollie diff job --turn 1")
	Has(t, patch, "new file mode 120000", "old mode 100644\nnew mode 100755", "-two\n+2\n", "deleted file mode")

	Equal(t, r.Sh("ollie undo job; ollie ctl job undo"), "undid turn 3 (delegate); paths restored: 1\n")
	Equal(t, r.Sh(treeListing), trees[1])
	r.Sh("ollie undo")
	Equal(t, r.Sh(treeListing), trees[0])
	Equal(t, r.Run(patch, "git", "apply", "--check"), Result{})
	Equal(t, strings.Count(s.Get("GetContext"), "\n"), 1)
	Fails(t, s.Typed("Undo", true).Err, fault.NotFound, "no turn to undo")
	r.Crash()
	r.Sh("ollie redo; ollie redo; ollie redo")
	Equal(t, r.Sh(treeListing), trees[2])
	Equal(t, s.Get("GetContext"), context)
	Equal(t, r.Sh(gitState), git)

	r.Sh("ollie undo")
	s.Ask("another way")
	Equal(t, gjson.Get(s.Get("GetContext"), `..#(role=="user")#.content`).Raw, `["edit","talk","another way"]`)
	Fails(t, s.Typed("Redo", true).Err, fault.NotFound)
	s.Do("ClearContext")
	r.Sh("ollie undo")
	Equal(t, strings.Count(s.Get("GetContext"), "\n"), 1)
}

func TestUndoLeavesTheUsersChanges(t *testing.T) {
	t.Parallel()
	r := New(t)
	signals, s, release := r.Listen(), r.Session(), make(chan struct{})
	r.Write("shared", "start\n")
	r.Write(".gitignore", "private\n")
	r.Write("private/notes", "mine")
	pause := elevate("network", "echo agent >> shared; mkdir dir; echo agent > dir/made; : > .gitignore")
	pause.Chunks, pause.Hold = []string{"thinking"}, release
	s.Submit("go", Use("shell", "command", "echo agent > first"), pause)
	s.AwaitChat("thinking")
	r.Write("while-it-thought", "mine")
	r.Write("shared", "start\nmine\n")
	close(release)
	approval := signals.Approval()
	r.Write("while-it-asked", "mine")
	Fails(t, s.Typed("Undo", true).Err, fault.Busy)
	Must(t, r.Typed("Answer", approval.ID, "once").Err)
	s.Await("idle")
	r.Write("dir/afterwards", "mine")

	r.Write("first", "agent\nmine\n")
	before := r.Sh(treeListing) + s.Get("GetContext")
	Fails(t, s.Typed("Undo", true).Err, fault.Busy, `also changed "first"`, "undo chat")
	Equal(t, r.Sh(treeListing)+s.Get("GetContext"), before)
	r.Write("first", "agent\n")
	s.Command("undo")
	Equal(t, r.Sh("find . -type f | sort | xargs; cat shared"), "./.gitignore ./dir/afterwards ./private/notes ./shared ./while-it-asked ./while-it-thought\nstart\nmine\n")

	// The user's edit falls between two of the agent's.
	release = make(chan struct{})
	second := Use("shell", "command", "echo agent >> shared")
	second.Chunks, second.Hold = []string{"pondering"}, release
	s.Submit("go", Use("shell", "command", "echo agent >> shared"), second)
	s.AwaitChat("pondering")
	r.Sh("echo between >> shared")
	close(release)
	s.Await("idle")
	Fails(t, s.Typed("Undo", true).Err, fault.Busy, `"shared"`)
	Has(t, r.Sh("ollie undo --chat; cat shared"), "the files were left alone", "between")
}

func TestSnapshotsAreTakenOnlyForWrites(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Write("file", "x")
	snapshots := "ls " + r.Paths().Cache + "/snapshots 2>/dev/null | wc -l"
	s := r.Session()
	s.Tool("file_read", "path", "file")
	s.Tool("plan", "plan", "x")
	r.Session("agent", "explorer").Shell("true")
	Equal(t, r.Sh(snapshots), "0\n")

	s.Submit("go", Use("shell", "command", "rm file; touch started; sleep 500"))
	r.Until("it runs", func() bool { return r.Sh("ls") == "started\n" })
	s.Do("Interrupt")
	s.Command("undo")
	Equal(t, r.Sh("ls; "+snapshots), "file\n1\n")

	r.Sh(fmt.Sprintf("truncate -s %d big", limit.SnapshotFile+1))
	s.Shell("rm big file")
	Fails(t, s.Typed("Undo", true).Err, fault.NotFound, `"big" cannot be restored`, "over 16 MiB")
	r.Sh(fmt.Sprintf("truncate -s %d big{1..40}", limit.SnapshotFile))
	Equal(t, s.Shell("echo ran"), "ran\n")
	Has(t, s.Chat(), ":: undo cannot restore this turn's files", "too large")
	Fails(t, s.Typed("Undo", true).Err, fault.NotFound, "too large")
}

func TestFork(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session("name", "main", "model", "large", "variables", map[string]string{"a": "b"})
	s.Ask("one", Reply{Reasoning: "hm", Calls: Use("shell", "command", "touch made").Calls})
	chat, context, entries := s.Chat(), s.Get("GetContext"), s.Entries()
	s.Ask("two")
	s.Do("Compact")
	s.Await("idle")
	s.Submit("three", Hang("running"))
	s.Submit("queued")
	s.AwaitChat("running")

	early := r.Existing(strings.TrimSpace(r.Sh("ollie fork main --turn 1")))
	Equal(t, s.Command("fork late"), "forked into late")
	Fails(t, s.Typed("Fork", int32(3), "").Err, fault.NotFound, "has 2")
	Fails(t, s.Typed("Fork", int32(1), "late").Err, fault.Exists)
	r.Crash()
	Equal(t, []any{early.Chat(), early.Get("GetContext"), early.Entries()}, []any{chat, context, entries})
	Equal(t, early.Get("GetUsage"), "0 in, 0 out, 0 requests")
	Equal(t, early.Shell("echo $OLLIE_MODEL $OLLIE_VAR_a"), "large b\n")
	late := r.Existing("late")
	late.Ask("other")
	Has(t, late.Chat(), "user: two", ":: compacted", "user: other")
	Lacks(t, late.Chat()+s.Get("GetContext"), "other\"", "user: three", "user: queued")
	late.Command("undo")
	late.Command("undo")
	Equal(t, late.Get("GetContext"), context)
}

func TestSearchAndExport(t *testing.T) {
	t.Parallel()
	r := New(t)
	old, s := r.Session(), r.Session("name", "live")
	old.Ask("where is the Ünicorn (v2)?")
	old.Do("KillSession")
	s.Ask("show it", Reply{Reasoning: "hm", Calls: Use("shell", "command", "echo '```'").Calls}, Say(strings.Repeat("x", 1000)+" an üNICORN (V2) here"))
	r.Crash()
	Has(t, r.Sh("ollie search 'ünicorn (v2)'"), "live:4: …xxx", "üNICORN (V2) here", "-chat.md:1: user: where is the Ünicorn (v2)?\n")
	Equal(t, r.Run("", "ollie", "search", "absent"), Result{Code: 1})
	Has(t, s.Command("search where is"), "-chat.md:1")

	exported := r.Sh("ollie export live")
	Has(t, exported, "# live\n", "\n## User\n\nshow it\n\n## Assistant\n\n<details>", "hm", "Called `shell`:\n\n``````json\n", "``````text\n```\n``````\n", "here\n")
	s.Command("export out.md")
	Equal(t, r.Read("out.md"), exported)
	Fails(t, s.Typed("Command", "export out.md").Err, fault.Exists)
}
