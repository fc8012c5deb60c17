//go:build real

// Package real is `make test-real`: ollie against real servers and a real model.
// The model is tiny, so the tests assert the protocol and not its wit.
package real

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "ollie/e2e/rig"
)

const (
	repository = "HuggingFaceTB/SmolLM2-135M-Instruct"
	plainModel = "plain" // with the template that `make run` gives it
	toolsModel = "tools" // the same weights, with the template of models that call tools
)

// local runs a script of dist/local, which keeps what it fetches in the user's cache.
func local(t *testing.T, script string, args ...string) string {
	cmd := exec.Command(filepath.Join(Source(), "dist/local", script), args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	Must(t, err)
	return strings.TrimSpace(string(out))
}

func freeAddress(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer l.Close()
	return l.Addr().String()
}

func awaitServer(r *Rig, url string) {
	r.Until(url+" answers", func() bool {
		resp, err := http.Get(url)
		if err == nil {
			resp.Body.Close()
		}
		return err == nil && resp.StatusCode == http.StatusOK
	})
}

// startOllama returns the URL of an Ollama that has plainModel and toolsModel,
// and the path of their weights as GGUF.
func startOllama(t *testing.T, r *Rig) (url, weights string) {
	ollama, modelfile, address := local(t, "program", "ollama", "ollama"), local(t, "model", repository), freeAddress(t)
	command := func(args ...string) *exec.Cmd {
		cmd := r.Command(ollama, args...)
		cmd.Env = append(cmd.Env, "OLLAMA_HOST="+address, "OLLAMA_NO_CLOUD=1")
		return cmd
	}
	run := func(args ...string) string {
		out, err := command(args...).CombinedOutput()
		if err != nil {
			t.Fatalf("ollama %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	r.Spawn(command("serve"))
	awaitServer(r, "http://"+address)
	run("create", plainModel, "-f", modelfile)
	r.Write(r.Root+"/Modelfile", "FROM "+plainModel+"\nTEMPLATE \"\"\""+r.Read(Source()+"/dist/local/tools.gotmpl")+`"""`)
	run("create", toolsModel, "-f", r.Root+"/Modelfile")
	return "http://" + address, regexp.MustCompile(`(?m)^FROM (/.*)$`).FindStringSubmatch(run("show", plainModel, "--modelfile"))[1]
}

// startLlama returns the URL of a llama-server with these weights.
func startLlama(t *testing.T, r *Rig, weights string, flags ...string) string {
	host, port, _ := net.SplitHostPort(freeAddress(t))
	r.Spawn(r.Command(local(t, "program", "llama-server", "llama.cpp"),
		append([]string{"-m", weights, "--host", host, "--port", port, "--jinja", "-np", "1", "-c", "4096"}, flags...)...))
	url := "http://" + host + ":" + port
	awaitServer(r, url+"/health")
	return url
}
