package mcp

import (
	"encoding/json"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// redact hides a server's secrets, which servers like to quote. A result loses
// only the settings whose names say that they are secret, since the others may
// well be in the user's data. A failure loses any that could be one.
func (s *Server) redact(message string, failure bool) string {
	secretName := regexp.MustCompile(`(?i)key|token|secret|pass|auth|credential|cookie`)
	var secrets []string
	add := func(name, value string) {
		for word := range strings.FieldsSeq(value) { // a scheme and its token, or the lines of a key
			named := len(word) >= 6 && secretName.MatchString(name) && !strings.EqualFold(word, "bearer")
			if (named || failure && len(word) >= 8) && !isPath(word) {
				quoted, _ := json.Marshal(word)
				secrets = append(secrets, word, string(quoted[1:len(quoted)-1]), url.QueryEscape(word))
			}
		}
	}
	addURL := func(value string) {
		u, err := url.Parse(value)
		if err != nil || u.Host == "" {
			return
		}
		password, _ := u.User.Password()
		add("password", password)
		add("", u.User.Username())
		add("", strings.ReplaceAll(u.Path, "/", " "))
		for name, values := range u.Query() {
			add(name, strings.Join(values, " "))
		}
	}
	addURL(s.URL)
	for _, values := range []map[string]string{s.Env, s.Headers, s.Expanded} {
		for name, value := range values {
			add(name, value)
			addURL(value)
		}
	}
	for i, arg := range s.Args {
		addURL(arg)
		if flag, value, joined := strings.Cut(arg, "="); strings.HasPrefix(flag, "-") && secretName.MatchString(flag) {
			if !joined && i+1 < len(s.Args) {
				value = s.Args[i+1]
			}
			add(flag, value)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may hold another
	for _, secret := range secrets {
		message = strings.ReplaceAll(message, secret, "[hidden]")
	}
	return message
}

// isPath tells the place of a key from a key, which in base64 may start with / too.
func isPath(word string) bool {
	_, err := os.Stat(word)
	return word[0] == '/' && err == nil
}
