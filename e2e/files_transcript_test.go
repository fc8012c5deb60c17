package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "ollie/e2e/rig"
)

// obliging is a model that does as a prompt says, and otherwise repeats it.
func obliging(req Request) Reply {
	switch last := req.Last(); {
	case last.Role == "tool":
		return Say("There is one: main.go.")
	case strings.Contains(req.System, "verdict of a panel"):
		return Say("Verdict: the errors are handled.")
	case strings.HasPrefix(last.Content, "list the go files"):
		return Use("shell", "command", "ls *.go")
	case strings.HasSuffix(last.Content, "start a server"):
		return Use("shell", "command", "sleep 600", "background", true)
	case strings.HasSuffix(last.Content, "hang"):
		return Hang()
	case strings.HasSuffix(last.Content, "fail"):
		return Respond(400, `{"error":{"message":"no such luck"}}`)
	default:
		return Say("re: " + last.Content)
	}
}

// A transcript is what a terminal shows: commands after "$ ", each followed by its
// output, in which "..." is any text. Lines that start with "# " are comments.
// All the commands run in one shell, and one that fails must print its status.
func playTranscript(t *testing.T, shell, transcript string) {
	r := PrepareHome(t)
	r.Model.Answer(obliging)
	r.Write("main.go", "package main\n")
	r.ServeLater()

	var commands, wanted []string
	script := "exec 2>&1\n"
	for line := range strings.Lines(transcript) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			commands, wanted = append(commands, command), append(wanted, "")
			script += command + `status=$?; [ $status = 0 ] || echo "[exit $status]"; printf '\036'` + "\n"
		} else if line != "\n" && !strings.HasPrefix(line, "# ") {
			wanted[len(wanted)-1] += line
		}
	}
	r.Write(r.Root+"/transcript", script)
	outputs := strings.Split(r.Run("", "timeout", "100", shell, r.Root+"/transcript").Out, "\036")
	for i, command := range commands {
		if i+1 >= len(outputs) {
			t.Fatalf("the shell ended at $ %s%s", command, outputs[i])
		}
		want := strings.NewReplacer(`\.\.\.`, "(?s:.*)", `/home/you`, regexp.QuoteMeta(r.Home)).Replace(regexp.QuoteMeta(wanted[i]))
		if got := regexp.MustCompile(`(?m)^\n`).ReplaceAllString(outputs[i], ""); !regexp.MustCompile(`\A` + want + `\z`).MatchString(got) {
			t.Errorf("$ %sgot:\n%swant:\n%s", command, got, wanted[i])
		}
	}
}

// The transcripts are those of testdata, and the console blocks of the docs.
func TestFilesTranscripts(t *testing.T) {
	t.Parallel()
	names, _ := filepath.Glob("testdata/files/*.txt")
	for _, name := range append(names, "../docs/files.md", "../docs/workflows.md") {
		data, err := os.ReadFile(name)
		Must(t, err)
		transcript := string(data)
		if filepath.Ext(name) == ".md" {
			transcript = ""
			for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(string(data), -1) {
				transcript += block[1]
			}
		}
		Has(t, transcript, "$ olliesrv start")
		for _, shell := range []string{"bash", "dash"} {
			t.Run(filepath.Base(name)+"/"+shell, func(t *testing.T) {
				t.Parallel()
				playTranscript(t, shell, transcript)
			})
		}
	}
}
