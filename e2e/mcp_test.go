package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
)

var moody = Source() + "/e2e/testdata/extensions/moody.js"

// withMoody has a session load a server that misbehaves on request.
func withMoody(t *testing.T, settings string) (*Rig, *Session) {
	r := withPeers(t)
	return r, loadMoody(r, settings)
}

func loadMoody(r *Rig, settings string) *Session {
	r.Config("config.yaml", "mcp:\n  m:\n    command: node\n    args: ["+moody+"]\n    "+settings+"\n")
	return r.Agent(`{"autoLoad":["mcp_m","subagent_spawn"]}`)
}

// pidsIn reads the pids of a server, its child and its ollie-mcp.
func pidsIn(r *Rig, result string) (pids []int) {
	r.TB.Helper()
	for field := range strings.FieldsSeq(result) {
		pid, err := strconv.Atoi(field)
		if err != nil || !Alive(pid) {
			r.TB.Fatalf("want the pids of live processes; got %s", result)
		}
		pids = append(pids, pid)
	}
	return pids
}

func awaitGone(r *Rig, pids []int) {
	r.TB.Helper()
	r.Until("the server's processes have gone", func() bool { return !slices.ContainsFunc(pids, Alive) })
}

func TestMCPServerThatDiesOrIsInterrupted(t *testing.T) {
	r, s := withMoody(t, `trusted: "*"`)
	first := s.Tool("mcp_m_pids")
	pids := pidsIn(r, first)
	s.Submit("go", Use("mcp_m_hang"))
	r.Until("the call hangs", func() bool { return r.Read("hanging") != "" })
	s.Do("Interrupt")
	s.Await("idle")
	r.Until("the server hears of it", func() bool { return r.Read("cancelled") != "" })
	Has(t, s.Tool("mcp_m_refuse"), "error")
	Equal(t, s.Tool("mcp_m_pids"), first)

	s.Ask("go", Reply{Calls: slices.Concat(Use("mcp_m_die").Calls, Use("mcp_m_pids").Calls)})
	Has(t, s.Chat(), "ended unexpectedly", "last words")
	awaitGone(r, pids)
	pidsIn(r, r.Model.Last().Last().Content)
}

func TestMCPServerThatHangs(t *testing.T) {
	r, s := withMoody(t, "trusted: \"*\"\n    timeout: 1s")
	var pids string
	r.Until("it starts in time", func() bool { // a busy machine may need more tries
		pids = s.Tool("mcp_m_pids")
		return !strings.Contains(pids, "error")
	})
	running := pidsIn(r, pids)
	Has(t, s.Tool("mcp_m_hang"), "no answer within 1s")
	awaitGone(r, running)
}

func TestMCPLeavesNoOrphans(t *testing.T) {
	r, s := withMoody(t, `trusted: "*"`)
	pids := pidsIn(r, s.Tool("mcp_m_pids"))
	s.Submit("go", Use("mcp_m_hang"))
	r.Until("the call hangs", func() bool { return r.Read("hanging") != "" })
	s.Do("KillSession")
	Equal(t, slices.ContainsFunc(pids, Alive), false)

	s = r.Session("agent", "tested")
	pids = pidsIn(r, s.Tool("mcp_m_pids"))
	r.Crash()
	awaitGone(r, pids)

	pids = pidsIn(r, s.Tool("mcp_m_pids"))
	s.Command("agent default")
	s.Ask("the grant has gone")
	awaitGone(r, pids)
}

func TestIdleServersStop(t *testing.T) {
	r, s := withMoody(t, "trusted: \"*\"\nserver_idle: 20ms")
	for range 2 {
		var server, child, bridge int
		_, err := fmt.Sscan(s.Tool("mcp_m_pids"), &server, &child, &bridge)
		Must(t, err)
		awaitGone(r, []int{server, child, bridge})
	}
	r.Write("a.py", "x: int = ''\n")
	Has(t, r.Session("agent", "driver").Tool("lsp_diagnostics", "path", "a.py"), "a.py:1: error")
	awaitGone(r, pyrights(r))
}

func TestMCPSecretsStayHidden(t *testing.T) {
	r := withPeers(t)
	long := strings.Repeat("tok3n-", 400)
	r.Config("env", "MINE="+long+"\n")
	s := loadMoody(r, `trusted: "*"
    env: {API_TOKEN: "${MINE}", DB_PASSWORD: hunter22, DATABASE: "postgres://me:sw0rdfish@db/x", REGION: europe-north-west,
      KEY_FILE: /dev/null, OTHER: /b4se64+value}`)
	Equal(t, s.Tool("mcp_m_tell"), "[hidden] [hidden] postgres://me:[hidden]@db/x europe-north-west /dev/null /b4se64+value")
	for _, name := range []string{"fail", "refuse", "die"} {
		Has(t, s.Tool("mcp_m_"+name), "[hidden] /dev/null [hidden]")
	}
	r.Stop(syscall.SIGTERM)
	Lacks(t, r.Daemon.Output()+r.Model.Last().Body.Raw+r.Sh("find ~/.local -type f -exec cat {} +"), "tok3n", "hunter22", "sw0rdfish")
}

func TestMCPGrantsAndSubagents(t *testing.T) {
	r, s := withMoody(t, "trusted: [pids]\n  closed: {command: node, args: ["+moody+"]}")
	signals := r.Listen()
	for _, answer := range []string{"deny", "once", "session"} {
		s.Submit("go", Use("mcp_m_tell"))
		Must(t, r.Typed("Answer", signals.Approval().ID, answer).Err)
		s.Await("idle")
		Equal(t, strings.Contains(r.Model.Last().Last().Content, "denied"), answer == "deny")
	}
	r.Crash()
	Lacks(t, s.Tool("mcp_m_tell"), "error")
	signals = r.Listen()
	s.Submit("go", Use("mcp_m_fail"))
	Has(t, signals.Approval().Summary, "call fail")
	s.Do("Interrupt")
	s.Await("idle")

	r.Config("agents/child.json", `{"mcp":"*","autoLoad":["mcp_m"]}`)
	spawn := func(s *Session, call Reply) (tools, result string) {
		s.Ask("go", Use("subagent_spawn", "tasks", []any{map[string]any{"prompt": "p", "agent": "child"}}), call)
		all := r.Model.Requests()
		return strings.Join(all[len(all)-2].Tools, " "), all[len(all)-2].Last().Content
	}
	tools, result := spawn(s, Use("mcp_m_tell"))
	Has(t, tools, "mcp_m_pids")
	Lacks(t, tools, "mcp_m_tell")
	Has(t, result, "error")
	_, result = spawn(r.Session("agent", "driver"), Use("tool_load", "name", "mcp_closed"))
	Has(t, result, "may not")
	tools, _ = spawn(r.Agent(`{"autoLoad":["subagent_spawn"]}`), Use("mcp_m_pids"))
	Lacks(t, tools, "mcp_m")
}

func TestMCPImages(t *testing.T) {
	r := withPeers(t)
	var file bytes.Buffer
	Must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 9, 9))))
	r.Write("a.png", file.String())
	r.Write("b.png", file.String()[:50])
	r.Config("config.yaml", "mcp: {fs: {command: "+peers()[0]+"/node_modules/.bin/mcp-server-filesystem, args: [.], trusted: read_media_file}}")
	s := r.Agent(`{"autoLoad":["mcp_fs"]}`)
	Has(t, s.Tool("mcp_fs_read_media_file", "path", r.Work+"/b.png"), "not shown")
	s.Tool("mcp_fs_read_media_file", "path", r.Work+"/a.png")
	Has(t, r.Model.Last().Body.Raw, "data:image/png;base64,"+base64.StdEncoding.EncodeToString(file.Bytes()))
}

func TestMCPWritesAreUndone(t *testing.T) {
	r := withPeers(t)
	s, signals := r.Agent(`{"autoLoad":["mcp_fs"]}`), r.Listen()
	s.Submit("go", Use("mcp_fs_write_file", "path", r.Work+"/a", "content", "made"))
	id := signals.Approval().ID
	r.Write("mine", "written meanwhile")
	Must(t, r.Typed("Answer", id, "once").Err)
	s.Await("idle")
	Equal(t, r.Read("a"), "made")
	r.Sh("ollie undo " + s.ID)
	Equal(t, r.Sh("ls"), "mine\n")
}

func TestMCPOverHTTP(t *testing.T) {
	r := withPeers(t)
	cmd := r.Command("env", "URL_FILE=url", "node", "-r", Source()+"/e2e/testdata/extensions/loopback.js",
		peers()[0]+"/node_modules/.bin/mcp-server-everything", "streamableHttp")
	r.Spawn(cmd)
	r.Until("the server listens", func() bool { return r.Read("url") != "" })
	target, err := url.Parse(r.Read("url"))
	Must(t, err)
	var lost, latest atomic.Value // the ids of sessions
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if given := req.Header.Get("Authorization"); given != "Bearer right-horse" {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"who is %s at %s?"}}`, given, req.URL)
			return
		}
		if id := req.Header.Get("Mcp-Session-Id"); id == lost.Load() { // as after a restart
			http.Error(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"no such session"}}`, http.StatusBadRequest)
			return
		} else if id != "" {
			latest.Store(id)
		}
		proxy.ServeHTTP(w, req)
	}))
	defer front.Close()
	defer r.Stop(syscall.SIGTERM)
	r.Config("config.yaml", fmt.Sprintf(`mcp:
  web: {url: %[1]s/mcp, headers: {Authorization: Bearer right-horse}, trusted: "*"}
  wrong: {url: "%[1]s/mcp?key=wrong-staple", headers: {Authorization: token wrong-horse}}
`, front.URL))
	s := r.Session("agent", "driver")
	refusal := s.Tool("tool_load", "name", "mcp_wrong")
	Has(t, refusal, "did not start", "Unauthorized")
	Lacks(t, refusal, "wrong-horse", "wrong-staple")
	s.Tool("tool_load", "name", "mcp_web")
	lost.Store(latest.Load())
	Has(t, s.Tool("mcp_web_echo", "message", "hi"), "error")
	Has(t, s.Tool("mcp_web_echo", "message", "hi"), "Echo: hi")
}

func TestMCPServerFromAnEditor(t *testing.T) {
	r := withPeers(t)
	s, signals := r.Session("name", "shared"), r.Listen()
	editor := startStdio(r, "acp")
	editor.send(1, "initialize", `{"protocolVersion":1}`)
	editor.send(2, "session/load", `{"sessionId":"shared","cwd":"$WORK","mcpServers":[
		{"name":"bad","command":"sh","args":["-c","echo broken >&2"],"env":[]},
		{"name":"My Own","command":"node","args":["`+moody+`"],"env":[{"name":"API_TOKEN","value":"the-editors-token"}]}]}`)
	editor.next(`"id":2`)
	Has(t, s.Tool("tool_load", "name", "mcp_bad"), "did not start", "broken")
	Has(t, s.Tool("tool_load", "name", "mcp_My_Own"), "loaded")
	s.Submit("go", Use("mcp_My_Own_pids"))
	Must(t, r.Typed("Answer", signals.Approval().ID, "once").Err)
	s.Await("idle")
	pids := pidsIn(r, r.Model.Last().Last().Content)
	Lacks(t, r.Sh("find ~/.local -type f -exec cat {} +"), "the-editors-token")
	Must(t, s.Typed("SetMCPServers", []client.MCPServer{}).Err)
	s.Ask("go on")
	awaitGone(r, pids)
}

func TestMCPBadConfig(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session("agent", "driver")
	for server, want := range map[string]string{
		`{command: no-such-server}`:                      "no-such-server",
		`{command: "npx -y server"}`:                     "under args",
		`{command: sh, args: [-c, "echo Welcome; cat"]}`: "did not start",
		`{command: sh, env: {TOKEN: "${UNSET}"}}`:        "UNSET is not set",
		`{url: "${UNSET}"}`:                              "UNSET is not set",
		`{url: "` + r.Model.URL + `/nothing"}`:           "Not Found",
	} {
		Must(t, os.Remove(r.Paths().Config+"/config.yaml"))
		r.Config("config.yaml", "mcp: {x: "+server+"}\n")
		Has(t, s.Tool("tool_load", "name", "mcp_x"), want)
	}
	for server, want := range map[string]string{
		``:                              "either a command or a url",
		`{command: a, url: "http://b"}`: "either a command or a url",
		`{url: "b.example/mcp"}`:        "http://",
		`{command: a, timeout: 30}`:     "timeout",
		`{command: [a, b]}`:             "command",
		`{command: a, trust: [b]}`:      "trust",
	} {
		r.Config("config.yaml", "mcp:\n  x: "+server+"\n")
		result := r.Run("", "ollie", "ask", "hi")
		Has(t, result.Err, "config.yaml", want)
	}
}
