package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"ollie/dbusapi/client"
	"ollie/e2e/rig"
	"ollie/runtime/fault"
)

// completeAt completes at the ‸ in a file of the project.
func completeAt(r *rig.Rig, file, content string) string {
	r.TB.Helper()
	prefix, suffix, _ := strings.Cut(content, "‸")
	return rig.Get[string](r, r.Call("Complete", r.Work, file, prefix, suffix, ""))
}

func TestCompleteHasOneCopilotSession(t *testing.T) {
	t.Parallel()
	r := rig.Prepare(t)
	r.Config("config.yaml", "backends: {openai: {models: {small: {input: 1000, output: 1000}}}}\n")
	r.Start()
	r.Model.Script(rig.Say("<thi", "nk>hm</think>\n```go\n", "1\n```"))
	rig.Equal(t, completeAt(r, "a.go", "x := ‸"), "1")
	copilot := r.Existing("copilot-work")
	history := copilot.Get("GetContext")
	completeAt(r, "b.go", "y := ‸")
	r.Crash()
	rig.Must(t, os.Symlink(r.Work, r.Home+"/link"))
	rig.Must(t, r.Call("Complete", r.Home+"/link/", "a.go", "z := ", "", "").Err)
	rig.Equal(t, rig.Get[[]string](r, r.Call("ListSessions")), []string{"copilot-work\tidle\tsmall\tcopilot"})
	rig.Has(t, copilot.Get("GetUsage"), "3 requests")
	rig.Lacks(t, copilot.Get("GetCost"), "unknown", "costSession=$0.0000")
	rig.Equal(t, copilot.Get("GetContext"), history)
	rig.Equal(t, copilot.Chat(), "")

	copilot.Do("SetConfig", "maxCost", "0.01")
	rig.Fails(t, r.Call("Complete", r.Work, "a.go", "w := ", "", "").Err, fault.Limit)
	copilot.Do("KillSession")
	completeAt(r, "a.go", "w := ‸")
	rig.Has(t, copilot.Get("GetUsage"), "1 request")
	rig.Fails(t, r.Call("Complete", r.Work+"/missing", "a.go", "x", "", "").Err, fault.NotFound, "cwd")
}

func TestCompleteChoosesItsModel(t *testing.T) {
	t.Parallel()
	r := rig.Prepare(t)
	r.Env["OLLIE_BACKEND"] = "hosted"
	r.Config("config.yaml", "backends: {hosted: {url: 'https://models.invalid'}}\n")
	r.Start()
	rig.Fails(t, r.Call("Complete", r.Work, "a.go", "x", "", "").Err, fault.Config, "OLLIE_COMPLETE_BACKEND", "OLLIE_COMPLETE_MODEL")
	rig.Equal(t, len(rig.Get[[]string](r, r.Call("ListSessions"))), 0)

	r.Config("env", "OLLIE_COMPLETE_BACKEND=anthropic\nOLLIE_COMPLETE_MODEL=large\n")
	rig.Equal(t, completeAt(r, "a.go", "x = ‸"), "ok")
	rig.Equal(t, r.Model.Last().Protocol+" "+r.Model.Last().Body.Get("model").Str, "anthropic large")

	rig.Equal(t, r.Run("x = ", "ollie", "complete", "-f", "a.go", "--backend", "ollama", "--model", "tiny", "--suffix", ";", "--context", "a hint"), rig.Result{Out: "ok"})
	rig.Equal(t, r.Model.Last().Protocol+" "+r.Model.Last().Body.Get("model").Str, "ollama tiny")
	rig.Has(t, r.Model.Last().Last().Content, "a hint", "a.go", "x = <CURSOR>;")
}

func TestCompleteForgetsTheOldModel(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	release := make(chan struct{})
	r.Model.Script(rig.Say("old"), rig.Reply{Chunks: []string{"late"}, Hold: release})
	rig.Equal(t, completeAt(r, "a.go", "x = ‸"), "old")
	late := r.Bus.Start(context.Background(), client.Manager+".Complete", r.Work, "b.go", "y = ", "", "")
	r.Until("the old model is asked", func() bool { return len(r.Model.Requests()) == 2 })

	r.Config("env", "OLLIE_COMPLETE_MODEL=large\n")
	rig.Equal(t, completeAt(r, "a.go", "x = ‸"), "ok")
	rig.Lacks(t, r.Model.Last().Last().Content, "b.go")
	close(release)
	rig.Equal(t, rig.Get[string](r, late()), "late")
	rig.Equal(t, completeAt(r, "b.go", "y = ‸"), "ok")
}

func TestCompleteFillsInTheMiddle(t *testing.T) {
	t.Parallel()
	for path, server := range map[string]struct{ backend, prefix, suffix, stream string }{
		"/api/generate":       {"ollama", "prompt", "suffix", `{"response":"a + b"}` + "\n" + `{"done":true,"prompt_eval_count":7,"eval_count":3}`},
		"/infill":             {"openai", "input_prefix", "input_suffix", `data: {"content":"a + b"}` + "\n\n" + `data: {"stop":true,"tokens_evaluated":7,"tokens_predicted":3}`},
		"/v1/fim/completions": {"openai", "prompt", "suffix", `data: {"choices":[{"delta":{"content":"a + b"},"finish_reason":"stop"}],"usage":{"prompt_tokens":7,"completion_tokens":3}}`},
		"/beta/completions":   {"openai", "prompt", "suffix", `data: {"choices":[{"text":"a + b","finish_reason":"stop"}],"usage":{"prompt_tokens":7,"completion_tokens":3}}`},
	} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			r := rig.Prepare(t)
			bodies := make(chan gjson.Result, 9)
			r.Model.Mux.HandleFunc("POST "+path, func(w http.ResponseWriter, req *http.Request) {
				body, _ := io.ReadAll(req.Body)
				bodies <- gjson.ParseBytes(body)
				fmt.Fprintln(w, server.stream)
			})
			r.Env["OLLIE_COMPLETE_BACKEND"] = server.backend
			r.Start()
			rig.Equal(t, completeAt(r, "a.go", "return ‸\n}"), "a + b")
			body := <-bodies
			rig.Equal(t, body.Get(server.prefix).Str+"‸"+body.Get(server.suffix).Str, "return ‸\n}")
			rig.Equal(t, r.Existing("copilot-work").Get("GetUsage"), "7 in, 3 out, 1 requests")
			completeAt(r, "b.go", "x := ‸")
			body = <-bodies
			rig.Has(t, body.Raw, "a.go", "return")
			rig.Equal(t, body.Get("suffix").Exists() && body.Get("suffix").Str == "", false)
			rig.Equal(t, len(r.Model.Requests()), 0)
		})
	}
}

func TestCompleteRemembersChatAndNeverRetries(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// Or the last request could take a kept connection before the daemon has seen it close, and get EOF.
	r.Model.Config.SetKeepAlivesEnabled(false)
	var probes atomic.Int32
	r.Model.Mux.HandleFunc("POST /infill", func(w http.ResponseWriter, _ *http.Request) {
		probes.Add(1)
		http.Error(w, `{"error":{"message":"Infill is not supported by this model"}}`, http.StatusNotImplemented)
	})
	rig.Equal(t, completeAt(r, "a.go", "a = ‸")+completeAt(r, "a.go", "b = ‸"), "okok")
	r.Model.Script(rig.Respond(503, "overloaded"), rig.Say())
	rig.Fails(t, r.Call("Complete", r.Work, "a.go", "c = ", "", "").Err, fault.Backend, "overloaded")
	rig.Equal(t, completeAt(r, "a.go", "c = ‸"), "")
	rig.Equal(t, len(r.Model.Requests()), 4)
	rig.Equal(t, probes.Load(), 1)
	r.Model.Close()
	rig.Fails(t, r.Call("Complete", r.Work, "a.go", "d = ", "", "").Err, fault.Backend, "refused")
}

func TestCompleteAnswersTypingFromItsCache(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const before, suggestion, after = "func f() {\r\n\t", "é(\"😀\")\r\n\tb()", "\r\n}\r\n"
	r.Model.Script(rig.Hang("é(\"😀\")\n", "\tb()\n}\n")) // so it returns only if it stops at the block's end
	for typed := range suggestion {
		rig.Equal(t, completeAt(r, "a.go", before+suggestion[:typed]+"‸"+after), suggestion[typed:])
	}
	rig.Equal(t, len(r.Model.Requests()), 1)
	rig.Equal(t, completeAt(r, "a.go", before+"x‸"+after), "ok")
	rig.Equal(t, completeAt(r, "a.go", before+"‸"+after), suggestion)
	rig.Equal(t, completeAt(r, "a.go", "// new\r\n"+before+"‸"+after), "ok")
	rig.Equal(t, completeAt(r, "a.go", before+"‸"+after+"// new"), "ok")
	for i := range 16 {
		completeAt(r, "a.go", fmt.Sprint(i, " ‸"))
	}
	rig.Equal(t, completeAt(r, "a.go", before+"‸"+after), "ok")
}

func TestCompleteCancelsTheOlderRequest(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	start := func(file, prefix string) func() client.Reply {
		return r.Bus.Start(context.Background(), client.Manager+".Complete", r.Work, file, prefix, "", "")
	}
	r.Model.Script(rig.Hang("half"))
	older := start("a.go", "x = ")
	r.Until("the model is asked", func() bool { return len(r.Model.Requests()) == 1 })
	held := r.Model.Last().Context
	rig.Equal(t, completeAt(r, "other.go", "y = ‸"), "ok")
	rig.Must(t, held.Err())
	var burst []func() client.Reply
	for i := range 50 {
		burst = append(burst, start(r.Work+"/a.go", fmt.Sprint("x = ", i)))
	}
	rig.Equal(t, rig.Get[string](r, burst[49]()), "ok")
	rig.Equal(t, rig.Get[string](r, older()), "")
	r.Until("the model is let go", func() bool { return held.Err() != nil })
}

func TestCompleteSendsAWindowAndNoSecrets(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".env", "")
	rig.Must(t, os.Symlink(".env", r.Work+"/settings"))
	for _, file := range []string{".env", "settings", "keys/id_rsa", r.Paths().Config + "/config.yaml"} {
		rig.Equal(t, completeAt(r, file, "TOKEN=hunter2‸"), "")
	}
	rig.Equal(t, completeAt(r, "notes", "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2‸"), "")
	rig.Equal(t, len(r.Model.Requests()), 0)

	completeAt(r, "util.go", "func helper() {}\nkey := \""+rig.Key+"\"\n‸")
	rig.Must(t, r.Call("Complete", r.Home, "elsewhere.go", "foreign", "", "").Err)
	var half strings.Builder
	for i := 0; half.Len() < 5<<19; i++ {
		fmt.Fprintf(&half, "line(%d, \"é\")\n", i)
	}
	completeAt(r, "big.go", half.String()+"here‸"+half.String())
	first := r.Model.Last().Last().Content
	rig.Has(t, first, "util.go", "func helper", "big.go", "here<CURSOR>line(0,")
	rig.Lacks(t, first, "hunter2", "foreign", rig.Key)
	rig.Equal(t, len(first) < 10<<10, true)
	completeAt(r, "big.go", half.String()+"here!‸"+half.String())
	rig.Equal(t, r.Model.Last().Last().Content, strings.Replace(first, "here", "here!", 1))

	for _, content := range []string{"‸", "‸x", strings.Repeat("😀", 1<<16) + "‸" + strings.Repeat("😀", 1<<16)} {
		rig.Equal(t, completeAt(r, "", content), "ok")
	}
}
