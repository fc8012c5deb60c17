//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
)

// An agent is a daemon under comparison, driven through its own interface.
type agent interface {
	// start starts it, and says how long it took to answer a first request.
	start() (*Process, time.Duration)
	session() string
	// turn returns the answer, once the turn has ended.
	turn(session, prompt string) string
}

type object = map[string]any

// installed finds a peer's native program among the npm packages in OLLIE_BENCH_PEERS.
func installed(pattern string) string {
	found, _ := filepath.Glob(filepath.Join(os.Getenv("OLLIE_BENCH_PEERS"), "node_modules", pattern))
	return append(found, "")[0]
}

type ollie struct{ r *Rig }

func (o ollie) start() (*Process, time.Duration) {
	watcher := o.r.Dial()
	defer watcher.Close()
	signals, err := watcher.Signals(o.r.TB.Context())
	Must(o.r.TB, err)
	began := time.Now()
	p := o.r.Spawn(o.r.Command("ollie-dbus"))
	for signal := range signals {
		if signal.Name == client.Restarted && signal.Body[2] != "" {
			break
		}
	}
	Must(o.r.TB, o.r.Call("ListBackends").Err)
	return p, time.Since(began)
}

func (o ollie) session() string { return o.r.Session().ID }

func (o ollie) turn(session, prompt string) string { return o.r.Existing(session).Ask(prompt).Answer }

// codex is `codex app-server`, which speaks JSON-RPC on its standard files.
type codex struct {
	r       *Rig
	program string
	in      io.Writer
	ids     atomic.Int64
	waiting sync.Map // a request's id, or a thread's → chan gjson.Result
	answers sync.Map // a thread's id → its last message
}

func newCodex(r *Rig, program string) agent {
	r.Write(r.Home+"/.codex/config.toml", fmt.Sprintf(`model = "small"
model_provider = "bench"
check_for_update_on_startup = false
approval_policy = "never"
sandbox_mode = "workspace-write"
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false }
model_providers.bench = { name = "bench", base_url = "%s/v1", wire_api = "responses" }
`, r.Model.URL))
	return &codex{r: r, program: program}
}

func (c *codex) start() (*Process, time.Duration) {
	cmd := c.r.Command(c.program, "app-server")
	in, err := cmd.StdinPipe()
	Must(c.r.TB, err)
	out, err := cmd.StdoutPipe()
	Must(c.r.TB, err)
	c.in = in
	began := time.Now()
	p := c.r.Spawn(cmd)
	go c.listen(out)
	c.call("initialize", object{"clientInfo": object{"name": "bench", "version": "1"}})
	defer fmt.Fprintln(in, `{"method":"initialized"}`)
	return p, time.Since(began)
}

func (c *codex) listen(out io.Reader) {
	lines := bufio.NewScanner(out)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		message := gjson.Parse(lines.Text())
		key := message.Get("id").String()
		switch thread := message.Get("params.threadId").Str; message.Get("method").Str {
		case "item/completed":
			c.answers.Store(thread, message.Get("params.item.text").Str)
		case "turn/completed":
			key = thread
		}
		if reply, ok := c.waiting.LoadAndDelete(key); ok {
			reply.(chan gjson.Result) <- message
		}
	}
}

func (c *codex) expect(key string) func() gjson.Result {
	reply := make(chan gjson.Result, 1)
	c.waiting.Store(key, reply)
	return func() gjson.Result {
		select {
		case message := <-reply:
			return message
		case <-time.After(2 * Patience):
			return gjson.Parse(`{"error":"no reply"}`)
		}
	}
}

func (c *codex) call(method string, params object) gjson.Result {
	id := c.ids.Add(1)
	reply := c.expect(fmt.Sprint(id))
	Must(c.r.TB, json.NewEncoder(c.in).Encode(object{"id": id, "method": method, "params": params}))
	message := reply()
	if message.Get("error").Exists() {
		c.r.TB.Errorf("codex %s: %s", method, message)
	}
	return message.Get("result")
}

func (c *codex) session() string {
	return c.call("thread/start", object{"cwd": c.r.Work}).Get("thread.id").Str
}

func (c *codex) turn(session, prompt string) string {
	ended := c.expect(session)
	c.call("turn/start", object{"threadId": session, "input": []object{{"type": "text", "text": prompt}}})
	ended()
	answer, _ := c.answers.Load(session)
	return fmt.Sprint(answer)
}

// opencode is `opencode serve`, which speaks HTTP.
type opencode struct {
	r            *Rig
	program, url string
}

func newOpencode(r *Rig, program string) agent {
	r.Write(r.Home+"/.config/opencode/opencode.json", fmt.Sprintf(`{
		"model": "bench/small", "autoupdate": false, "share": "disabled", "permission": {"bash": "allow"}, "enabled_providers": ["bench"],
		"provider": {"bench": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1"}, "models": {"small": {}}}}}`, r.Model.URL))
	for _, name := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"} {
		r.Env["OPENCODE_DISABLE_"+name] = "1"
	}
	return &opencode{r: r, program: program}
}

func (o *opencode) start() (*Process, time.Duration) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	Must(o.r.TB, err)
	free.Close()
	o.url = "http://" + free.Addr().String()
	began := time.Now()
	p := o.r.Spawn(o.r.Command(o.program, "serve", "--port", o.url[strings.LastIndexByte(o.url, ':')+1:]))
	o.r.Until("opencode listens", func() bool { return strings.Contains(p.Output(), "listening") })
	o.call(http.MethodGet, "/global/health", nil)
	return p, time.Since(began)
}

func (o *opencode) call(method, path string, body object) gjson.Result {
	data, _ := json.Marshal(body)
	if body == nil {
		data = nil
	}
	req, err := http.NewRequest(method, o.url+path, bytes.NewReader(data))
	Must(o.r.TB, err)
	req.Header.Set("Content-Type", "application/json")
	resp, err := (&http.Client{Timeout: 2 * Patience}).Do(req)
	if err != nil {
		o.r.TB.Error(err)
		return gjson.Result{}
	}
	defer resp.Body.Close()
	data, _ = io.ReadAll(resp.Body)
	return gjson.ParseBytes(data)
}

// A session with a title spares opencode a request to make one up.
func (o *opencode) session() string {
	return o.call(http.MethodPost, "/session", object{"title": "bench"}).Get("id").Str
}

func (o *opencode) turn(session, prompt string) string {
	return o.call(http.MethodPost, "/session/"+session+"/message", object{"parts": []object{{"type": "text", "text": prompt}}}).Get(`parts.#(type=="text").text`).Str
}

// restart measures start to first reply.
func restart(a agent) func() time.Duration {
	return func() time.Duration {
		p, took := a.start()
		defer p.Stop(syscall.SIGTERM)
		return took
	}
}
