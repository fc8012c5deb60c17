package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os/exec"
	"strings"
	"testing"

	. "ollie/e2e/rig"
)

// withPeers starts a daemon that has gopls and the MCP project's own servers.
func withPeers(t *testing.T) *Rig {
	t.Parallel()
	out, err := exec.Command("sh", "-c", "testdata/extensions/peers && go env GOROOT && dirname $(command -v node)").Output()
	Must(t, err)
	dirs, r := strings.Fields(string(out)), Prepare(t)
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

func TestMCPServerFromAnEditor(t *testing.T) {
	r := withPeers(t)
	r.Session("name", "shared")
	editor := startStdio(r, "acp")
	editor.send(1, "initialize", `{"protocolVersion":1}`)
	editor.send(2, "session/load", `{"sessionId":"shared","cwd":"$WORK","mcpServers":[{"name":"own","command":"sh","args":["-c","echo broken >&2"],"env":[]}]}`)
	editor.next(`"id":2`)
	Has(t, r.Existing("shared").Tool("tool_load", "name", "mcp_own"), "did not start", "broken")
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
