//go:build real

package real

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	. "ollie/e2e/rig"
)

const (
	brief   = `{"systemPrompt": "brief.md", "autoLoad": ["file_glob"], "allowTools": [], "maxTokens": 48, "temperature": 0, "maxSteps": 2}`
	toolUse = `<|im_start|>system
{% for tool in tools or [] %}{{ tool | tojson }}
{% endfor %}<|im_end|>
{% for m in messages %}<|im_start|>{{ m.role }}
{{ m.content or '' }}{% for call in m.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}`
)

func TestProtocols(t *testing.T) {
	r := Prepare(t)
	ollama, weights := startOllama(t, r)
	r.Write(r.Root+"/tools.jinja", toolUse)
	llama := startLlama(t, r, weights, "--alias", toolsModel, "--chat-template-file", r.Root+"/tools.jinja")
	config, names := "backends:\n", []string(nil)
	for _, b := range [][3]string{
		{"ollama", "ollama", ollama}, {"ollama", "openai", ollama}, {"ollama", "responses", ollama}, {"ollama", "anthropic", ollama},
		{"llama", "openai", llama}, {"llama", "responses", llama}, {"llama", "anthropic", llama},
		{"forced", "openai", forcing(t, llama)}, {"forced", "anthropic", forcing(t, llama)},
	} {
		names = append(names, b[0]+"-"+b[1])
		config += fmt.Sprintf("  %s-%s: {protocol: %s, url: %s}\n", b[0], b[1], b[1], b[2])
	}
	r.Config("config.yaml", config)
	r.Config("prompts/brief.md", "Answer briefly.")
	r.Write("notes.txt", "")
	r.Start()

	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			r.TB = t
			if strings.HasPrefix(name, "forced") {
				realToolCall(t, r, name)
			} else {
				conversation(t, r, name)
			}
		})
	}
	r.TB = t

	t.Run("a model without tools still talks", func(t *testing.T) {
		s := r.Agent(brief, "backend", "ollama-ollama", "model", plainModel)
		Equal(t, s.Ask("Say hello.").Status, "done")
		Has(t, s.Chat(), ":: plain cannot call tools")
		Has(t, s.Get("GetContextSize"), " / 8192 ")
	})
	t.Run("an unknown model", func(t *testing.T) {
		Has(t, r.Agent(brief, "backend", "ollama-ollama", "model", "absent").Ask("hi").Error, "not found", "check the model's name")
	})
	for _, name := range []string{"ollama-ollama", "llama-openai", "llama-anthropic"} {
		t.Run("overflow on "+name, func(t *testing.T) {
			Has(t, r.Agent(brief, "backend", name, "model", toolsModel).Ask(strings.Repeat("1 2 3 4 ", 3000)).Error, "does not fit")
		})
	}
}

func conversation(t *testing.T, r *Rig, backend string) {
	// The history starts with a tool round from another backend, which this one must accept.
	s := r.Agent(brief)
	s.Tool("file_glob", "pattern", "*.txt")
	s.Do("SetConfig", "backend", backend)
	s.Do("SetConfig", "model", toolsModel)
	Has(t, strings.Join(Get[[]string](r, s.Call("ListModels")), " "), toolsModel)

	o := s.Ask("What is the capital of France?")
	t.Logf("%q; %s; %s", o.Answer, s.Get("GetUsage"), s.Get("GetContextSize"))
	if o.Status != "done" || o.Answer == "" {
		t.Errorf("got %+v", o)
	}
	Has(t, s.Chat(), "assistant: "+strings.TrimSpace(o.Answer))
	Lacks(t, s.Get("GetUsage"), "estimated")

	s.Do("SetConfig", "maxTokens", "2000")
	s.Submit("Write a very long story about the sea.")
	r.Until("the story starts", func() bool { entries := s.Entries(); return entries[len(entries)-1].Kind == "assistant" })
	s.Do("Interrupt")
	s.Do("SetConfig", "maxTokens", "4")
	Equal(t, s.Ask("Tell me all about the history of Rome.").Status, "done")
	Has(t, s.Chat(), "Rome", ":: the answer was cut")
}

// forcing is a proxy that makes llama-server's grammar require a tool call in
// reply to a prompt, which a model this small would never make by choice.
func forcing(t *testing.T, server string) string {
	target, err := url.Parse(server)
	Must(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.SetURL(target); r.In.Method != http.MethodPost {
			return
		}
		body, _ := io.ReadAll(r.In.Body)
		var choice any = "required"
		if strings.HasSuffix(r.In.URL.Path, "/messages") {
			choice = map[string]string{"type": "any"}
		}
		if gjson.GetBytes(body, `messages.#(role=="assistant")#|#`).Int() == 1 {
			body, _ = sjson.SetBytes(body, "tool_choice", choice)
		}
		r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func realToolCall(t *testing.T, r *Rig, backend string) {
	s := r.Agent(brief)
	s.Ask("Which text files are there?", Use("file_glob", "pattern", "*.txt"), Respond(400, "over to the real model"))
	s.Do("SetConfig", "backend", backend)
	s.Do("SetConfig", "model", toolsModel)
	s.Do("SetConfig", "maxTokens", "200")
	before := len(s.Chat())
	s.Ask("Which text files are there?")
	t.Log(s.Chat()[before:])
	Has(t, s.Chat()[before:], `assistant: -> file_glob({"pattern":`, "\n= ")
	Lacks(t, s.Chat()[before:], "\nerror:", "not run")
}
