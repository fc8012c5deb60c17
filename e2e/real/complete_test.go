//go:build real

package real

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/tidwall/gjson"

	"ollie/e2e/rig"
	"ollie/runtime/limit"
)

// A hole is a line of Go's standard library, masked from its middle to its end.
type hole struct{ name, prefix, line, suffix string }

// holes draws n of them, each from another file, with 12 lines before and 4 after.
func holes(t *testing.T, n int) (drawn []hole) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	rig.Must(t, err)
	files, _ := filepath.Glob(strings.TrimSpace(string(root)) + "/src/*/*.go")
	random := rand.New(rand.NewPCG(1, 2))
	for _, i := range random.Perm(len(files)) {
		data, err := os.ReadFile(files[i])
		rig.Must(t, err)
		lines := strings.SplitAfter(string(data), "\n")
		if len(lines) < 60 || strings.HasSuffix(files[i], "_test.go") || bytes.Contains(data, []byte("DO NOT EDIT")) {
			continue
		}
		at := 20 + random.IntN(len(lines)-30)
		line := strings.TrimSuffix(lines[at], "\n")
		code := strings.TrimLeft(line, "\t")
		// The cursor follows a word, as it does when an editor asks.
		cut := strings.IndexByte(code, ' ')
		if code == line || cut < 1 || len(code) < cut+6 || strings.Contains(code, "//") {
			continue
		}
		cut += len(line) - len(code)
		drawn = append(drawn, hole{filepath.Base(files[i]), strings.Join(lines[at-12:at], "") + line[:cut], line[cut:], "\n" + strings.Join(lines[at+1:at+5], "")})
		if len(drawn) == n {
			return drawn
		}
	}
	t.Fatalf("found only %d lines", len(drawn))
	return nil
}

func postOllama(t *testing.T, url string, body map[string]any) gjson.Result {
	body["stream"] = false
	data, _ := json.Marshal(body)
	resp, err := http.Post(url, "application/json", bytes.NewReader(data))
	rig.Must(t, err)
	defer resp.Body.Close()
	if data, _ = io.ReadAll(resp.Body); resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", url, data)
	}
	return gjson.ParseBytes(data)
}

// A tally is how one way of asking did.
type tally struct {
	exact int
	times []time.Duration
}

// try reports whether the first line of an answer is the masked one.
func (s *tally) try(h hole, ask func() string) bool {
	start := time.Now()
	first, _, _ := strings.Cut(ask(), "\n")
	s.times = append(s.times, time.Since(start))
	right := strings.TrimSpace(first) == strings.TrimSpace(h.line)
	if right {
		s.exact++
	}
	return right
}

func (s *tally) median() time.Duration { return slices.Sorted(slices.Values(s.times))[len(s.times)/2] }

// evaluateCompletion sets Complete beside the same Ollama model asked directly,
// with the same text and limit on tokens.
func evaluateCompletion(t *testing.T, url, model string) {
	r := rig.Prepare(t)
	r.Env["OLLIE_OLLAMA_URL"], r.Env["OLLIE_COMPLETE_BACKEND"], r.Env["OLLIE_COMPLETE_MODEL"] = url, "ollama", model
	r.Start()
	shown := postOllama(t, url+"/api/show", map[string]any{"model": model})
	native := shown.Get(`capabilities.#(=="insert")`).Exists()
	window := min(shown.Get(`model_info.*\.context_length`).Int(), 32_768)
	ask := func(h hole, tokens int) string {
		body := map[string]any{"model": model, "options": map[string]any{"temperature": 0, "num_predict": tokens, "num_ctx": window}}
		if body["prompt"], body["suffix"] = h.prefix, h.suffix; !native {
			body["prompt"], body["suffix"] = "Reply with only the code that belongs at <CURSOR>.\n\n"+h.prefix+"<CURSOR>"+h.suffix, ""
		}
		return postOllama(t, url+"/api/generate", body).Get("response").Str
	}
	var ours, direct tally
	var keys, free int
	for i, h := range holes(t, 100) {
		dir := fmt.Sprintf("%s/%d", r.Work, i) // so that neither side has snippets
		rig.Must(t, os.Mkdir(dir, 0o755))
		complete := func(typed string) string {
			return rig.Get[string](r, r.Call("Complete", dir, h.name, h.prefix+typed, h.suffix, ""))
		}
		ask(hole{prefix: "x", suffix: "\n"}, 1) // empties the server's cache
		direct.try(h, func() string { return ask(h, limit.CompletionTokens) })
		ask(hole{prefix: "x", suffix: "\n"}, 1)
		if !ours.try(h, func() string { return complete("") }) {
			continue
		}
		copilot := r.Existing(fmt.Sprintf("copilot-%d", i))
		for end := range h.line {
			before := copilot.Get("GetUsage")
			complete(h.line[:end+1])
			if keys++; copilot.Get("GetUsage") == before {
				free++
			}
		}
	}
	t.Logf("%s, fill-in-the-middle %t: ollie %d exact, median %s; direct %d exact, median %s; %d of %d keystrokes needed no model",
		model, native, ours.exact, ours.median(), direct.exact, direct.median(), free, keys)
	if ours.exact < direct.exact {
		t.Error("ollie matched fewer lines than the model asked directly")
	}
}

// The model has no fill-in-the-middle. It is evaluated by chat, and under a
// template that takes such a request and continues the prefix.
func TestCompletionQuality(t *testing.T) {
	url, _ := startOllama(t, rig.Prepare(t))
	postOllama(t, url+"/api/create", map[string]any{"model": "continuing", "from": plainModel, "template": "{{ if .Suffix }}{{ end }}{{ .Prompt }}"})
	t.Run("native", func(t *testing.T) { evaluateCompletion(t, url, "continuing") })
	t.Run("chat", func(t *testing.T) { evaluateCompletion(t, url, plainModel) })
}

// llama.cpp refuses /infill for a model with no tokens for it. Lending it three
// others gives nonsense, but by the real protocol.
func TestCompleteOnLlama(t *testing.T) {
	r := rig.Prepare(t)
	_, weights := startOllama(t, r)
	const lent = "tokenizer.ggml.fim_pre_token_id=int:5,tokenizer.ggml.fim_suf_token_id=int:6,tokenizer.ggml.fim_mid_token_id=int:7"
	r.Config("config.yaml", fmt.Sprintf("backends: {chat: {url: %q}, native: {url: %q}}\n", startLlama(t, r, weights), startLlama(t, r, weights, "--override-kv", lent)))
	r.Start()
	input := map[string]int64{}
	for _, backend := range []string{"chat", "native"} {
		rig.Must(t, os.Mkdir(r.Work+"/"+backend, 0o755))
		result := r.Run("for i in range(", "ollie", "complete", "-C", backend, "-f", "a.py", "--suffix", "):\n", "--backend", backend)
		t.Logf("%s: %q", backend, result.Out)
		rig.Equal(t, result.Err, "")
		input[backend] = rig.Get[map[string]dbus.Variant](r, r.Typed("GetStatus", "copilot-"+backend))["inputTokens"].Value().(int64)
	}
	if input["native"] == 0 || input["native"] > input["chat"]/2 {
		t.Errorf("only the chat has instructions, but the prompts' tokens were %v", input)
	}
}
