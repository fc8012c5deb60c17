package dbusapi

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ollie/dbusapi/client"
	"ollie/runtime"
	"ollie/runtime/fault"
	"ollie/runtime/text"
)

// krunner is org.kde.krunner1, through which KRunner asks questions and finds
// sessions. Match comes with every keystroke, so it touches no model and no disk.
type krunner struct{ server *Server }

const (
	krunnerPath      = "/org/ollie/KRunner"
	krunnerInterface = "org.kde.krunner1"
	krunnerXML       = `<interface name="org.kde.krunner1">
<method name="Match"><arg name="query" type="s" direction="in"/><arg name="matches" type="a(sssida{sv})" direction="out"/></method>
<method name="Run"><arg name="matchId" type="s" direction="in"/><arg name="actionId" type="s" direction="in"/></method>
<method name="Actions"><arg name="actions" type="a(sss)" direction="out"/></method>
<method name="Teardown"/>
</interface>
`
)

// A match is a row in KRunner. Its ID is "ask:QUESTION" or "show:SESSION".
type match struct {
	ID, Text, Icon string
	Rank           int32 // against other runners' rows, up to 100
	Relevance      float64
	Properties     map[string]any
}

const mostMatches = 10

func (k krunner) Match(query string) (matches []match, _ error) {
	add := func(id, title, detail string, rank int32, relevance float64) {
		matches = append(matches, match{id, title, client.BusName, rank, relevance, map[string]any{"subtext": text.Clean(detail)}})
	}
	name, rank := strings.TrimSpace(query), int32(50)
	if word, question, _ := strings.Cut(name, " "); strings.EqualFold(word, "ollie") {
		if name, rank = strings.TrimSpace(question), 100; name != "" {
			add("ask:"+name, "Ask ollie: "+text.Excerpt(name, 200), "In a new session", rank, 0.9)
		}
	} else if name == "" {
		return nil, nil
	}
	for _, s := range slices.Backward(k.server.m.Sessions()) {
		switch id, meta := s.ID(), s.Meta(); {
		case meta.Parent != "":
		case strings.EqualFold(id, name):
			add("show:"+id, id, fmt.Sprintf("%s in %s", s.State(), meta.Cwd), rank, 1)
		case len(matches) < mostMatches && strings.Contains(strings.ToLower(id), strings.ToLower(name)):
			add("show:"+id, id, fmt.Sprintf("%s in %s", s.State(), meta.Cwd), rank, 0.7)
		}
	}
	return matches, nil
}

// Run also tells the user of a failure, since KRunner does not wait for a reply.
func (k krunner) Run(id, _ string) (err error) {
	switch verb, subject, _ := strings.Cut(id, ":"); verb {
	case "ask":
		err = k.ask(subject)
	case "show":
		var s *runtime.Session
		if s, err = k.server.m.Session(subject); err == nil {
			k.server.Show(s)
		}
	default:
		return fault.Invalid.Errorf("invalid match %.100q: use one that Match gave", id)
	}
	if err != nil {
		k.server.Warn(err)
	}
	return err
}

var nameWord = regexp.MustCompile(`[\pL\pN]+`)

// ask puts a question to a new session, which is named after it. In the home
// directory an agent can change nothing, and sees no dot files.
func (k krunner) ask(question string) error {
	if strings.TrimSpace(question) == "" {
		return fault.Invalid.Errorf("invalid question: it is blank")
	}
	m := k.server.m
	name := text.Head(strings.Join(append([]string{"ask"}, nameWord.FindAllString(strings.ToLower(question), 5)...), "-"), 48)
	s, err := m.Create(runtime.Options{Name: name, Cwd: "~"})
	for n := 2; err != nil && fault.KindOf(err) == fault.Exists; n++ {
		s, err = m.Create(runtime.Options{Name: fmt.Sprintf("%s-%d", name, n), Cwd: "~"})
	}
	if err != nil {
		return err
	}
	if cfg, _ := m.Config.Load(); !cfg.Notify { // the answer has no other way to the user
		k.server.Show(s)
	}
	k.server.Await(s)
	_, err = s.Ask(question, true)
	return err
}

func (krunner) Actions() ([]struct{ ID, Text, Icon string }, error) { return nil, nil }
func (krunner) Teardown() error                                     { return nil }
