package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "ollie/e2e/rig"
)

// peers returns the directories of the real servers, of Go and of node.
var peers = sync.OnceValue(func() []string {
	cmd := exec.Command("sh", "-c", "testdata/extensions/peers && go env GOROOT && dirname $(command -v node)")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		panic(err)
	}
	return strings.Fields(string(out))
})

// withPeers starts a daemon that has gopls and the MCP project's own servers.
func withPeers(t *testing.T) *Rig {
	t.Parallel()
	dirs, r := peers(), Prepare(t)
	r.Env["PATH"] = fmt.Sprintf("%s/bin:%s/bin:%s:%s", dirs[0], dirs[1], dirs[2], r.Env["PATH"])
	r.Config("config.yaml", fmt.Sprintf(`mcp:
  all: {command: %[1]s-everything, trusted: "*"}
  fs: {command: %[1]s-filesystem, args: [.]}
  hung: {command: sleep, args: ["99"], timeout: 200ms}
`, dirs[0]+"/node_modules/.bin/mcp-server"))
	r.Start()
	return r
}

func TestMCPServers(t *testing.T) {
	r := withPeers(t)
	s, signals := r.Session("agent", "driver"), r.Listen()
	Has(t, s.Tool("tool_load", "name", "mcp_hung"), "no answer within")
	Has(t, s.Tool("tool_load", "name", "mcp_all")+s.Tool("tool_load", "name", "mcp_fs"), "loaded", "loaded")
	Has(t, strings.Join(r.Model.Last().Tools, " "), "mcp_all_echo", "mcp_fs_write_file")
	env := s.Tool("mcp_all_get-env")
	Has(t, env, "PATH")
	Lacks(t, env, "OPENAI_KEY")
	s.Submit("go", Use("mcp_fs_write_file", "path", r.Work+"/a", "content", "made"))
	Must(t, r.Typed("Answer", signals.Approval().ID, "once").Err)
	s.Await("idle")
	Equal(t, r.Read("a"), "made")
	r.Crash()
	Has(t, s.Tool("mcp_all_echo", "message", "hi"), "Echo: hi")
	Has(t, r.Session().Tool("mcp_all"), "may not")
	Has(t, r.Agent(`{"mcp":"*","sandbox":{"readOnly":true}}`).Tool("mcp_all"), "may not")
}

func TestLanguageServer(t *testing.T) {
	r := withPeers(t)
	r.Write("go.mod", "module m\ngo 1.22\n")
	r.Write("a.go", "package m\nfunc A() int { return B() }\n")
	r.Write("b.go", "package m\nfunc B() int { return 1 }\n")
	s := r.Session("agent", "driver")
	Has(t, s.Tool("lsp_definition", "path", "a.go", "line", 2, "symbol", "B"), "b.go:2: func B")
	Has(t, s.Tool("lsp_references", "path", "b.go", "line", 2, "symbol", "B"), "a.go:2", "b.go:2")
	Has(t, s.Tool("lsp_symbols", "path", "a.go"), "function A")
	Has(t, s.Tool("file_edit", "path", "a.go", "old", "B()", "new", "C()"), "new errors", "undefined: C")
	s.Shell("echo 'func C() int { return 2 }' >> b.go")
	Has(t, s.Tool("lsp_diagnostics", "path", "a.go"), "no errors")
}

func TestLanguageServerThatPushes(t *testing.T) {
	r := withPeers(t)
	r.Write("a.py", "from b import g\nx: int = g()\n")
	r.Write("b.py", "def g() -> str: ...\n")
	s := r.Session("agent", "driver")
	Has(t, s.Tool("lsp_diagnostics", "path", "a.py"), "a.py:2: error", "not assignable")
	r.Write("b.py", "def g() -> int:\n    return 1\n")
	Has(t, s.Tool("lsp_diagnostics", "path", "a.py"), "no errors")

	pids := pyrights(r)
	if len(pids) != 1 {
		t.Fatalf("want one server; got %v", pids)
	}
	Must(t, syscall.Kill(pids[0], syscall.SIGKILL))
	awaitGone(r, pids)
	s.Tool("lsp_symbols", "path", "a.py") // it may be this call that finds the server dead
	Has(t, s.Tool("lsp_definition", "path", "a.py", "line", 2, "symbol", "g"), "b.py:1")
	pids = pyrights(r)
	r.Crash()
	awaitGone(r, pids)
}

// pyrights returns the pids of the pyright servers that the rig's daemon started.
func pyrights(r *Rig) (pids []int) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if strings.Contains(r.Read(dir+"/cmdline"), "pyright-langserver") && strings.Contains(r.Read(dir+"/environ"), "HOME="+r.Home) {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			pids = append(pids, pid)
		}
	}
	return pids
}

// This server publishes an empty list first, and type errors only when it has them.
func TestLanguageServerThatIsSlowToFindErrors(t *testing.T) {
	r := withPeers(t)
	source := "export const x: number = '';\n"
	for i := range 2000 {
		source += fmt.Sprintf("export const f%d = (a: number[]) => a.map(x => [x, %[1]d]).filter(y => y.length > 1);\n", i)
	}
	r.Write("a.ts", source)
	r.Write("b.ts", "import { x } from './a';\nconsole.log(x);\n")
	r.Write("tsconfig.json", "{}")
	s := r.Session("agent", "driver")
	Has(t, s.Tool("lsp_references", "path", "b.ts", "line", 2, "symbol", "x"), "a.ts:1", "b.ts:2")
	Has(t, s.Tool("lsp_diagnostics", "path", "a.ts"), "a.ts:1: error", "not assignable")
}

func TestImages(t *testing.T) {
	t.Parallel()
	r := Prepare(t)
	r.Config("config.yaml", "backends:\n  responses: {protocol: responses, url: "+r.Model.URL+"}\n")
	r.Start()
	var file bytes.Buffer
	Must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 9, 9))))
	r.Write("a.png", file.String())
	data := base64.StdEncoding.EncodeToString(file.Bytes())
	for _, backend := range []string{"openai", "responses", "anthropic", "ollama"} {
		s := r.Session("backend", backend, "model", "small")
		r.Sh("ollie ask -s " + s.ID + " -i a.png look")
		r.Crash()
		s.Tool("file_read", "path", "a.png")
		Equal(t, strings.Count(r.Model.Last().Body.Raw, data), 2)
		Lacks(t, s.Get("GetContext"), data)
		r.Model.Script(Respond(500, `{"error":"image input is not supported"}`))
		s.Command("image a.png")
		s.AwaitChat("cannot see images")
		Equal(t, s.Ask("go on").Status, "done")
		Lacks(t, r.Model.Last().Body.Raw, data)
	}
}
