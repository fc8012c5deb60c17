package tool

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"ollie/runtime/fault"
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
		"bash": {[]string{"bash"}, "-c", ".sh"}, "sh": {[]string{"sh"}, "-c", ".dash"},
		"python": python, "python3": python, "javascript": node, "js": node, "node": node,
		"perl": {[]string{"perl"}, "-e", ".pl"}, "ruby": {[]string{"ruby"}, "-e", ".rb"},
		"lua": {[]string{"lua"}, "-e", ".lua"}, "awk": {[]string{"awk", "-f"}, "", ".awk"}, "go": {[]string{"go", "run"}, "", ".go"},
	}
}

// Program returns the command that runs a script with this name and content,
// by its #! line or else its extension.
func Program(box *sandbox.Box, name, code string) (argv []string, cleanUp func(), err error) {
	l := language{suffix: filepath.Ext(name)}
	if first, _, _ := strings.Cut(code, "\n"); strings.HasPrefix(first, "#!") {
		l.program = strings.Fields(first[2:])
	}
	for _, known := range languages() {
		if l.program == nil && known.suffix == l.suffix {
			l.program = known.program
		}
	}
	if len(l.program) == 0 {
		return nil, nil, fault.Invalid.Errorf("invalid script: cannot tell what runs %s; start it with a #! line", name)
	}
	return l.argv(box, code)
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
