package e2e

import (
	"flag"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
)

// Each directory in testdata/stores was written by a release, and is never
// changed: every later release must open it and find what expected.txt says.
// A release that changes the format adds one, with
//
//	go test ./e2e -run TestReleasedStoresOpen -write-store NAME
var newStore = flag.String("write-store", "", "write a store with every kind of record to testdata/stores/NAME")

// contents is all that clients can read of the stored sessions.
func contents(r *Rig) string {
	var out strings.Builder
	for _, row := range Get[[]client.Session](r, r.Typed("List")) {
		s := r.Existing(row.ID)
		_, history, _ := strings.Cut(s.Get("GetContext"), "\n")
		config, _, _ := strings.Cut(s.Get("GetConfig"), "sandbox=")
		fmt.Fprintf(&out, "== %s, parent %q\n%s%s%s\n%s", s.ID, row.Parent, config, s.Get("GetEnv"), s.Get("GetUsage"), s.Get("GetCost"))
		fmt.Fprintf(&out, "plan %q, previous %q, goal %q\n", s.Get("GetPlan"), s.Get("GetPreviousPrompt"), s.Command("goal"))
		fmt.Fprintf(&out, "peers %v\nqueue %v\nturns %v\n", s.Call("PeerList").Body, s.Typed("ListQueue").Body, s.Typed("ListTurns").Body)
		for _, e := range s.Entries() {
			fmt.Fprintf(&out, "%s@%d %q\n", e.Kind, e.Offset, e.Text)
		}
		out.WriteString(history)
	}
	return out.String()
}

const priced = "retry_delay: 1ms\nbackends: {openai: {models: {small: {input: 3, output: 15}}}}"

func openStore(t *testing.T, dir string) *Rig {
	r := Prepare(t)
	r.Config("config.yaml", priced)
	Must(t, os.CopyFS(r.Paths().Sessions(), os.DirFS(dir+"/active-sessions")))
	r.Start()
	return r
}

func TestReleasedStoresOpen(t *testing.T) {
	t.Parallel()
	if *newStore != "" {
		writeStore(t, Source()+"/e2e/testdata/stores/"+*newStore)
	}
	stores, _ := filepath.Glob(Source() + "/e2e/testdata/stores/*")
	if len(stores) == 0 {
		t.Fatal("there are no stores")
	}
	for _, dir := range stores {
		r := openStore(t, dir)
		Equal(t, contents(r), r.Read(dir+"/expected.txt"))
		for _, row := range Get[[]client.Session](r, r.Typed("List")) {
			Equal(t, r.Existing(row.ID).Ask("and now?").Status, "done")
		}
	}
}

func writeStore(t *testing.T, dir string) {
	r := New(t)
	r.Config("config.yaml", priced)
	s := r.Session("name", "work", "variables", map[string]string{"team": "blue"}, "maxCost", 5.0, "agent", "driver")
	peer := r.Session("name", "reviewer", "backend", "anthropic", "notify", false)
	r.Session("name", "child", "parent", "work")
	s.Do("SetConfig", "temperature", "0.3")
	s.Do("PeerAdd", peer.ID)
	s.Command("goal say né☃")
	s.Await("idle")
	s.Do("Compact")
	s.Await("idle")
	s.Ask("write", Reply{Chunks: []string{"half"}, Cut: true}, Reply{Reasoning: "hm", Calls: Use("file_write", "path", "a b", "content", "x").Calls})
	s.Ask("a mistake", Use("shell", "command", "exit 3"))
	s.Command("undo")
	s.Do("SetPlan", "- [ ] ship")
	s.Do("PeerSubmit", peer.ID, "look")
	peer.Await("idle")
	peer.Do("ClearContext")
	var picture strings.Builder
	Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	r.Write("dot.png", picture.String())
	peer.Ask("see", Reply{Reasoning: "signed", Calls: Use("file_read", "path", "dot.png").Calls})
	s.Submit("cut", Hang("a partial answer"))
	s.AwaitChat("partial")
	s.Submit("dropped")
	s.Submit("waiting")
	Must(t, s.Typed("Unqueue", int64(0)).Err)
	s.Command("irw steer")
	r.Stop(syscall.SIGKILL)

	r.Sh("cd " + r.Paths().Sessions() + "; sed -i 's|" + r.Home + "|/home/user|g' */meta.json */log.jsonl")
	Must(t, os.CopyFS(dir+"/active-sessions", os.DirFS(r.Paths().Sessions())))
	r.Write(dir+"/expected.txt", contents(openStore(t, dir)))
}
