package fsapi

import (
	"regexp"
	"slices"
	"strings"

	"ollie/runtime"
	"ollie/runtime/fault"
	"ollie/runtime/text"
)

// maxKeys bounds what is written to new or cfg, all of which is parsed at each write.
const maxKeys = 64 << 10

var (
	laterKey = regexp.MustCompile(`\s+([A-Za-z][\w.]*)=`)
	quoted   = regexp.MustCompile(`^\s*(".*?"|'.*?')(\s+[A-Za-z][\w.]*=|$)`)
	newKeys  = []string{"cwd", "name", "backend", "model", "agent", "workflow", "parent", "notify", "transient"}
)

// parseKeys reads key=value pairs, with spaces or newlines between them. A path,
// a name or a variable may hold anything, so only one of known ends it, and none inside quotes.
func parseKeys(message []byte, known []string) (settings []runtime.Setting, err error) {
	for rest := range strings.Lines(text.Saved(message)) {
		for rest = strings.TrimSpace(rest); rest != "" && rest[0] != '#'; rest = strings.TrimSpace(rest) {
			key, value, found := strings.Cut(rest, "=")
			if key, rest = strings.TrimSpace(key), ""; !found {
				return nil, fault.Invalid.Errorf("invalid line %.100q: write key=value", key)
			}
			free := key == "cwd" || key == "name" || strings.HasPrefix(key, "var.")
			inQuotes := len(quoted.FindString(value))
			for _, at := range laterKey.FindAllStringSubmatchIndex(value, -1) {
				if at[1] < inQuotes {
					continue
				}
				if next := value[at[2]:at[3]]; !free || slices.Contains(known, next) || strings.HasPrefix(next, "var.") {
					value, rest = value[:at[0]], value[at[2]:]
					break
				}
			}
			settings = append(settings, runtime.Setting{Key: key, Value: unquote(strings.TrimSpace(value))})
		}
	}
	return settings, nil
}

func unquote(value string) string {
	if n := len(value); n >= 2 && value[0] == value[n-1] && strings.ContainsAny(value[:1], `"'`) {
		return value[1 : n-1]
	}
	return value
}

const newTemplate = `# Write key=value pairs, with spaces or newlines between them. Only cwd is required.
# var.NAME=VALUE binds a variable.
`

func parseOptions(message []byte) (o runtime.Options, err error) {
	settings, err := parseKeys(message, newKeys)
	texts := map[string]*string{
		"cwd": &o.Cwd, "name": &o.Name, "backend": &o.Backend, "model": &o.Model, "agent": &o.Agent, "workflow": &o.Workflow, "parent": &o.Parent,
	}
	notify := true
	switches := map[string]*bool{"notify": &notify, "transient": &o.Transient}
	for _, s := range settings {
		switch name, isVar := strings.CutPrefix(s.Key, "var."); {
		case isVar:
			if o.Vars == nil {
				o.Vars = map[string]string{}
			}
			o.Vars[name] = s.Value
		case texts[s.Key] != nil:
			*texts[s.Key] = s.Value
		case switches[s.Key] == nil:
			return o, fault.Invalid.Errorf("invalid key %.100q; the keys are %s and var.NAME", s.Key, strings.Join(newKeys, ", "))
		case s.Value != "":
			if *switches[s.Key], err = runtime.ParseSwitch(s.Value); err != nil {
				return o, fault.Invalid.Errorf("invalid %s %.100q: it must be %w", s.Key, s.Value, err)
			}
		}
	}
	o.Quiet = !notify
	return o, err
}
