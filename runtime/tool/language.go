package tool

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"ollie/runtime/sandbox"
)

// A language says how to run code that is given as text.
type language struct {
	program []string
	inline  string // the flag that takes code as an argument, if there is one
	suffix  string
}

func languages() map[string]language {
	python, node := language{[]string{"python3"}, "-c", ".py"}, language{[]string{"node"}, "-e", ".js"}
	return map[string]language{
		"bash": {[]string{"bash"}, "-c", ".sh"}, "sh": {[]string{"sh"}, "-c", ".sh"},
		"python": python, "python3": python, "javascript": node, "js": node, "node": node,
		"perl": {[]string{"perl"}, "-e", ".pl"}, "ruby": {[]string{"ruby"}, "-e", ".rb"},
		"lua": {[]string{"lua"}, "-e", ".lua"}, "awk": {[]string{"awk", "-f"}, "", ".awk"}, "go": {[]string{"go", "run"}, "", ".go"},
	}
}

// maxArgument is below the kernel's 128 KiB limit on one argument.
const maxArgument = 100 << 10

// argv returns the command that runs code, by way of a file where it must.
func (l language) argv(box *sandbox.Box, code string) (argv []string, cleanUp func(), err error) {
	if l.inline != "" && len(code) < maxArgument {
		return append(l.program, l.inline, code), func() {}, nil
	}
	name := "code" + rand.Text()[:8] + l.suffix
	f, err := os.OpenFile(filepath.Join(box.HostTmp, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	_, err = f.WriteString(code)
	return append(l.program, filepath.Join(box.Tmp, name)), func() { os.Remove(f.Name()) }, err
}
