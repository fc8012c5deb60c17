package e2e

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
)

// everyBackend runs test once for each backend and protocol.
func everyBackend(t *testing.T, test func(t *testing.T, r *Rig, s *Session, backend string)) {
	t.Parallel()
	for _, backend := range []string{"openai", "openrouter", "responses", "anthropic", "ollama"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			r := New(t)
			r.Config("config.yaml", fmt.Sprintf("retry_delay: 1ms\nbackends:\n  responses: {protocol: responses, url: %s, key_command: echo %s}\n", r.Model.URL, Key))
			test(t, r, r.Session("backend", backend), backend)
		})
	}
}

func TestToolsAndReasoningOnEveryBackend(t *testing.T) {
	everyBackend(t, func(t *testing.T, r *Rig, s *Session, backend string) {
		r.Model.Window = 30_000
		s.Do("SetConfig", "reasoning", "high")
		first := Reply{Reasoning: "pondering", Chunks: []string{"Let me ", "look."}, Calls: []Call{
			{Name: "shell", Arguments: `{"command":"echo one"}`}, {Name: "shell", Arguments: `{"command":"true"}`},
		}}
		Equal(t, s.Ask("go", first, Say("Done.")), client.Outcome{Status: "done", Answer: "Done."})
		Equal(t, s.Chat(), "user: go\nassistant: Let me look.\nassistant: -> shell({\"command\":\"echo one\"})\n= one\n"+
			"assistant: -> shell({\"command\":\"true\"})\n= (no output)\nassistant: Done.\n")
		Equal(t, s.Entries()[1], client.Entry{Index: 1, Kind: "reasoning", Offset: 9, Text: "pondering"})
		Has(t, s.Get("GetUsage"), " in, 5 out, 2 requests")
		Has(t, s.Get("GetContextSize"), " / 30000 ")
		Equal(t, Get[[]string](r, s.Call("ListModels")), []string{"large", "small"})

		r.Crash()
		s.Ask("again")
		req := r.Model.Last()
		Has(t, req.Header.Get("Authorization")+req.Header.Get("X-Api-Key"), Key)
		for path, want := range map[string]map[string]string{
			"openai":     {"reasoning_effort": "high", "messages.2.reasoning_content": "pondering", "stream_options.include_usage": "true"},
			"openrouter": {"reasoning.effort": "high"},
			"responses":  {"reasoning.effort": "high", "input.1.encrypted_content": "sealed:pondering", "store": "false"},
			"anthropic": {
				"thinking.type": "enabled", "messages.1.content.0.thinking": "pondering", "messages.1.content.0.signature": "sealed:pondering",
				"system.0.cache_control.type": "ephemeral", "messages.4.content.0.cache_control.type": "ephemeral", "messages.2.content.1.cache_control.type": "ephemeral",
			},
			"ollama": {"think": "true", "options.num_ctx": "30000", "truncate": "false", "shift": "false", "messages.3.tool_name": "shell"},
		}[backend] {
			Equal(t, path+"="+req.Body.Get(path).String(), path+"="+want)
		}

		s.Do("SetConfig", "backend", map[bool]string{true: "anthropic", false: "openai"}[backend == "openai"])
		s.Ask("elsewhere")
		Lacks(t, r.Model.Last().Body.Raw, "pondering")
	})
}

func TestRetriesOnEveryBackend(t *testing.T) {
	reset := Reply{Raw: func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := w.(http.Hijacker).Hijack()
		_ = conn.(*net.TCPConn).SetLinger(0)
		conn.Close()
	}}
	everyBackend(t, func(t *testing.T, r *Rig, s *Session, _ string) {
		o := s.Ask("go", Reply{Chunks: []string{"half"}, Cut: true}, reset, Respond(429, "slow down"), Respond(503, "<h1>Busy</h1>"), Say("half and whole"))
		Equal(t, o, client.Outcome{Status: "done", Answer: "half and whole"})
		Has(t, s.Chat(), "assistant: half\n:: retrying", "stream ended", "429: slow down", "503: Busy", "assistant: half and whole")
		Equal(t, strings.Count(s.Get("GetContext"), "half"), 1)

		overloaded := Events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)
		Equal(t, s.Ask("inside a 200", overloaded, Say("fine")).Answer, "fine")

		before := len(r.Model.Requests())
		r.Model.Answer(func(Request) Reply { return Respond(500, `{"error":{"message":"on fire"}}`) })
		Has(t, s.Ask("bounded").Error, "HTTP 500: on fire")
		Equal(t, len(r.Model.Requests())-before, 5)
	})
}

func TestServerFailuresGiveTheirCause(t *testing.T) {
	everyBackend(t, func(t *testing.T, r *Rig, s *Session, _ string) {
		redirect := Reply{Raw: func(w http.ResponseWriter, req *http.Request) {
			http.Redirect(w, req, r.Model.URL+"/elsewhere", http.StatusTemporaryRedirect)
		}}
		for says, reply := range map[string]Reply{
			"it is empty":                 Respond(200, ""),
			"Please log in":               Respond(200, "<html>\n<style>a{}</style>\n<body>Please log in</body>\n</html>"),
			"no such model":               Respond(200, "{\n  \"error\": {\"message\": \"no such model\"}\n}"),
			"content policy":              Respond(200, ": keep-alive\n\ndata: {\"error\":{\"message\":\"content policy\"}}\n\n"),
			"empty answer":                Say(),
			"Provider failed bad schema":  Respond(400, `{"error":{"message":"Provider failed","metadata":{"raw":"bad schema"}}}`),
			"401: Incorrect key [key]":    Respond(401, `{"error":{"message":"Incorrect key `+Key+`"}}`),
			"bytes \uFFFD and \uFFFD":     Respond(400, "bytes \xff and \x00"),
			"redirects to " + r.Model.URL: redirect,
		} {
			before := len(r.Model.Requests())
			o := s.Ask("go", reply)
			Equal(t, o.Status, "error")
			Has(t, o.Error, says)
			Has(t, s.Chat(), "error: "+o.Error+"\n")
			Equal(t, len(r.Model.Requests())-before, 1)
		}
		Equal(t, s.Ask("and now?").Status, "done")
		Lacks(t, r.Sh("cat "+r.Paths().Sessions()+"/*/*")+r.Daemon.Output(), Key)
	})
}

func TestSilenceIsRetried(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Config("config.yaml", "retry_delay: 1ms\nstall_timeout: 700ms\n")
	s := r.Session()
	mute := Reply{Raw: func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }}
	Equal(t, s.Ask("go", mute, Hang("half")).Answer, "ok")
	Has(t, s.Chat(), "silent for 700ms", "half", "silent for 700ms")
}

func TestServerThatIsDown(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Model.Close()
	s := r.Session("backend", "ollama")
	Has(t, s.Ask("hi").Error, "connection refused", "ollama serve")
	Has(t, s.Get("GetContextSize"), " / ")
	Has(t, r.Run("", "ollie", "doctor").Out, "FAIL backend", "connection refused")
}

func TestToolCallsInEveryDialect(t *testing.T) {
	t.Parallel()
	r := New(t)
	const a, b = `"name":"shell","arguments":"{\"command\":\"echo a\"}"`, `"name":"shell","arguments":"{\"command\":\"echo b\"}"`
	for name, c := range map[string]struct {
		deltas  []string
		results string
	}{
		"no index, no id":    {[]string{`{"function":{` + a + `}}`}, `["a\n"]`},
		"two with neither":   {[]string{`{"function":{` + a + `}}`, `{"function":{` + b + `}}`}, `["a\n","b\n"]`},
		"one index for both": {[]string{`{"index":0,"id":"x","function":{` + a + `}}`, `{"index":0,"id":"y","function":{` + b + `}}`}, `["a\n","b\n"]`},
		"one id for both":    {[]string{`{"index":1,"id":"x","function":{` + a + `}},{"index":2,"id":"x","function":{` + b + `}}`}, `["a\n","b\n"]`},
		"interleaved": {[]string{
			`{"index":0,"id":"x","function":{"name":"shell","arguments":"{\"command\":"}}`, `{"index":1,"id":"y","function":{"name":"shell","arguments":"{\"command\":"}}`,
			`{"index":0,"function":{"arguments":"\"echo a\"}"}}`, `{"index":1,"function":{"arguments":"\"echo b\"}"}}`,
		}, `["a\n","b\n"]`},
		"name in every piece": {[]string{
			`{"index":0,"id":"x","function":{"name":"shell","arguments":"{\"command\":"}}`, `{"index":0,"id":"x","function":{"name":"shell","arguments":"\"echo a\"}"}}`,
		}, `["a\n"]`},
		"arguments as an object": {[]string{`{"function":{"name":"shell","arguments":{"command":"echo a","timeout":"5","background":"false","elevate":""}}}`}, `["a\n"]`},
		"empty arguments":        {[]string{`{"function":{"name":"plan","arguments":""}}`}, `["there is no plan yet"]`},
		"cut arguments": {
			[]string{`{"function":{"name":"shell","arguments":"{\"command\":\"ec"}}`},
			`["error: not run: the arguments were cut off or are not a JSON object: {\"command\":\"ec"]`,
		},
	} {
		var events []string
		for _, delta := range c.deltas {
			events = append(events, `{"choices":[{"delta":{"tool_calls":[`+delta+`]}}]}`)
		}
		s := r.Session()
		Equal(t, s.Ask("go", Events(append(events, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`)...)).Answer, "ok")
		body := r.Model.Last().Body
		Equal(t, name+body.Get(`messages.#(role=="tool")#.content`).Raw, name+c.results)
		ids := map[string]bool{"": true}
		for _, call := range body.Get("messages.2.tool_calls").Array() {
			Equal(t, gjson.Valid(call.Get("function.arguments").Str) && !ids[call.Get("id").Str], true)
			ids[call.Get("id").Str] = true
		}
	}
	s := r.Session()
	Has(t, s.Tool("shel", "command", "true"), `there is no tool "shel"; the nearest is shell`)
	Has(t, s.Tool("shell", "cmd", "true"), `"command" is missing`)
	Has(t, s.Tool("shell", "command", 5), `"command" must be of type string`)
}

func TestSignaturesGoBackUnchanged(t *testing.T) {
	t.Parallel()
	r := New(t)
	const extra, details = `{"google":{"thought_signature":"c2ln"}}`, `[{"type":"reasoning.encrypted","data":"ZW5j","index":0}]`
	s := r.Session("backend", "openrouter")
	s.Ask("go", Events(`{"choices":[{"delta":{"reasoning":"hm","reasoning_details":`+details+
		`,"tool_calls":[{"id":"a","function":{"name":"plan","arguments":"{}"},"extra_content":`+extra+`}]},"finish_reason":"tool_calls"}]}`))
	r.Crash()
	s.Ask("again")
	Equal(t, r.Model.Last().Body.Get("messages.2.[tool_calls.0.extra_content,reasoning_details]").Raw, "["+extra+","+details+"]")
	s.Do("SetConfig", "backend", "openai")
	s.Ask("elsewhere")
	Lacks(t, r.Model.Last().Body.Raw, "c2ln", "ZW5j")
}

func TestAnthropicToolInputCutByMaxTokens(t *testing.T) {
	t.Parallel()
	r := New(t)
	s := r.Session("backend", "anthropic")
	s.Ask("go", Events(`{"type":"message_start","message":{"usage":{"input_tokens":10,"cache_read_input_tokens":900,"cache_creation_input_tokens":90}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"t","name":"plan","input":{}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"output_tokens":5}}`), Respond(400, "enough"))
	Has(t, r.Model.Last().Last().Content, "not run")
	Equal(t, s.Get("GetUsage"), "1000 in, 5 out, 1 requests, 900 cached")
}

func TestOverflowInEachServersWords(t *testing.T) {
	t.Parallel()
	r := New(t)
	for _, refusal := range []Reply{
		Respond(400, `{"error":{"message":"This model's maximum context length is 8192 tokens."}}`),
		Respond(400, `{"type":"error","error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`),
		Respond(400, `{"error":{"type":"exceed_context_size_error","message":"the request exceeds the available context size"}}`),
		Respond(500, `{"error":"the input length exceeds the context length"}`),
		Respond(400, `[{"error":{"message":"The input token count (2000000) exceeds the maximum number of tokens allowed"}}]`),
		Respond(413, "<h1>Request Entity Too Large</h1>"),
		Events(`{"error":{"message":"Your input exceeds the context window of this model."}}`),
	} {
		s := r.Session()
		s.Ask("earlier")
		Equal(t, s.Ask("now", refusal, Say("Summary."), Say("fits")).Answer, "fits")
		Has(t, r.Model.Last().Last().Content, "Summary.", "now")
		Equal(t, s.Ask("only once", refusal, Say("Summary."), refusal).Status, "error")
	}
}

func TestThinkTagsAreReasoning(t *testing.T) {
	t.Parallel()
	r := New(t)
	s, split := r.Session(), Say("<th", "in", "k>secret</", "think>\n\n", "Use <think> tags.")
	Equal(t, s.Ask("go", split).Answer, "Use <think> tags.")
	Equal(t, s.Chat(), "user: go\nassistant: Use <think> tags.\n")
	Equal(t, s.Entries()[1].Text, "secret")
	r.Model.Script(split)
	Equal(t, Get[string](r, r.Call("Generate", "go", "", "", "")), "Use <think> tags.")
}

func TestLearnsWhatAModelRefuses(t *testing.T) {
	t.Parallel()
	r := New(t)
	r.Model.Answer(func(req Request) Reply {
		switch {
		case req.Body.Get("max_tokens").Exists():
			return Respond(400, `{"error":{"message":"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}}`)
		case req.Body.Get("temperature").Exists():
			return Respond(400, `{"error":{"message":"Unsupported value: 'temperature' does not support 0.5"}}`)
		case req.Protocol == "chat":
			return Respond(400, `{"error":{"message":"Function tools are not supported for this model in /v1/chat/completions. Use /v1/responses."}}`)
		}
		return Say("ok")
	})
	s := r.Agent(`{"maxTokens": 100, "temperature": 0.5}`, "model", "o3")
	Equal(t, s.Ask("one").Answer+s.Ask("two").Answer, "okok")
	Equal(t, len(r.Model.Requests()), 5)
}

func TestAKeyGoesOnlyToItsBackend(t *testing.T) {
	t.Parallel()
	r := Prepare(t)
	for name := range r.Env {
		if strings.HasSuffix(name, "_KEY") || name == "OLLIE_MODEL" {
			delete(r.Env, name)
		}
	}
	r.Config("env", "export OPENAI_API_KEY=\""+Key+"\"\r\n")
	r.Config("config.yaml", "backends:\n  local: {url: "+r.Model.URL+"/v1/}\n  locked: {url: "+r.Model.URL+", key_command: echo vault locked >&2; exit 3}\n")
	r.Start("-yolo")
	for backend, want := range map[string]string{"openai": "Bearer " + Key, "local": "", "openrouter": "", "ollama": "", "anthropic": ""} {
		s := r.Session("backend", backend)
		s.Ask("hi")
		Equal(t, r.Model.Last().Header.Get("Authorization")+r.Model.Last().Header.Get("X-Api-Key"), want)
		Has(t, s.Get("GetConfig"), "model=small\n")
	}
	Has(t, r.Session("backend", "locked").Ask("hi").Error, "key_command", "exit status 3 vault locked")
	Has(t, r.Session().Shell("cat ~/.config/ollie/env"), `OPENAI_API_KEY="[key]"`)
}
