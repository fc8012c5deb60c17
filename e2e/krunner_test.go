package e2e

import (
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"

	"ollie/dbusapi/client"
	"ollie/e2e/rig"
)

func krunner(r *rig.Rig, method string, args ...any) *dbus.Call {
	return r.Bus.Conn.Object(client.BusName, "/org/ollie/KRunner").Call("org.kde.krunner1."+method, 0, args...)
}

func krunnerMatches(r *rig.Rig, query string) (ids []string) {
	var matches []struct {
		ID, Text, Icon string
		Rank           int32
		Relevance      float64
		Properties     map[string]dbus.Variant
	}
	rig.Must(r.TB, krunner(r, "Match", query).Store(&matches))
	for _, m := range matches {
		ids = append(ids, m.ID)
	}
	return ids
}

// A replyingServer is a notification server that offers inline replies.
type replyingServer struct {
	r     *rig.Rig
	conn  *dbus.Conn
	notes chan replyableNote
}

type replyableNote struct {
	body    string
	actions []string
}

func newReplyingServer(r *rig.Rig) *replyingServer {
	const name = "org.freedesktop.Notifications"
	server, last := &replyingServer{r, r.Dial().Conn, make(chan replyableNote, 16)}, make(chan uint32, 1)
	last <- 0
	rig.Must(r.TB, server.conn.ExportMethodTable(map[string]any{
		"GetCapabilities": func() ([]string, *dbus.Error) { return []string{"actions", "inline-reply"}, nil },
		"Notify": func(_ string, id uint32, _, _, body string, actions []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
			if id == 0 {
				id = <-last + 1
				last <- id
			}
			server.notes <- replyableNote{body, actions}
			return id, nil
		},
	}, "/org/freedesktop/Notifications", name))
	_, err := server.conn.RequestName(name, 0)
	rig.Must(r.TB, err)
	return server
}

func (s *replyingServer) next() replyableNote {
	s.r.TB.Helper()
	s.r.Until("a notification comes", func() bool { return len(s.notes) > 0 })
	return <-s.notes
}

func actOnNote(r *rig.Rig, from *dbus.Conn, id uint32, signal, value string) {
	rig.Must(r.TB, from.Emit("/org/freedesktop/Notifications", "org.freedesktop.Notifications."+signal, id, value))
}

func TestKRunnerFindsSessionsAndCallsNoModel(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Session("name", "Parser")
	r.Session("name", "blog")
	for query, want := range map[string][]string{
		"pars": {"show:Parser"}, "firefox": nil, " ": nil, "ollies": nil, "ollie": {"show:blog", "show:Parser"},
		"Ollie  why: a\\b? ": {"ask:why: a\\b?"}, "ollie blog": {"ask:blog", "show:blog"},
	} {
		rig.Equal(t, krunnerMatches(r, query), want)
	}
	rig.Equal(t, len(r.Model.Requests()), 0)

	signals := r.Listen()
	rig.Must(t, krunner(r, "Run", "show:blog", "").Err)
	rig.Equal(t, signals.Body("ShowRequested"), []any{"blog"})
	rig.Equal(t, rig.Get[bool](r, r.Typed("ClaimShow", "blog")), true)
	rig.Equal(t, rig.Get[bool](r, r.Typed("ClaimShow", "blog")), false)
}

func TestKRunnerAnswerTakesAReply(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	server := newReplyingServer(r)
	r.Model.Script(rig.Say("It is 42."), rig.Say("Six sevens."))
	rig.Must(t, krunner(r, "Run", "ask:/kill what is it?", "").Err)
	rig.Equal(t, server.next(), replyableNote{"It is 42.", []string{"default", "Open", "open", "Open", "inline-reply", "Reply"}})

	actOnNote(r, r.Bus.Conn, 1, "NotificationReplied", "not from the server")
	s := r.Existing("ask-kill-what-is-it")
	s.Await("idle")
	actOnNote(r, server.conn, 1, "NotificationReplied", "why?")
	rig.Equal(t, server.next().body, "Six sevens.")
	rig.Equal(t, s.Chat(), "user: /kill what is it?\nassistant: It is 42.\nuser: why?\nassistant: Six sevens.\n")

	rig.Must(t, krunner(r, "Run", "ask:/kill what is it?", "").Err)
	server.next()
	rig.Has(t, r.Existing("ask-kill-what-is-it-2").Get("GetConfig"), "cwd="+r.Home+"\n")

	s.Do("KillSession")
	actOnNote(r, server.conn, 2, "NotificationReplied", "too late")
	rig.Has(t, server.next().body, "not sent", "too late")

	r.Config("config.yaml", "nonsense: 1\n")
	_ = krunner(r, "Run", "ask:anything", "")
	rig.Has(t, server.next().body, "config.yaml")
}

func TestAnAwaitedAnswerIsShownAtLength(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	server := newReplyingServer(r)
	answer := strings.Repeat("- a point\n", 100) + "The end."
	r.Model.Script(rig.Say(answer), rig.Say(strings.Repeat("é", 5000)), rig.Say(answer))
	rig.Must(t, krunner(r, "Run", "ask:why", "").Err)
	rig.Equal(t, server.next().body, answer)

	s := r.Existing("ask-why")
	s.Await("idle")
	actOnNote(r, server.conn, 1, "NotificationReplied", "more")
	rig.Equal(t, server.next().body, strings.Repeat("é", 1000)+"…\nOpen the session for the rest.")

	s.Submit("from a chat")
	rig.Equal(t, server.next().body, strings.Repeat("- a point ", 24)+"…")
}

func TestACommandThatWouldScrollHasNoAllowButton(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	server := newReplyingServer(r)
	r.Session().Submit("go", rig.Use("shell", "command", "echo\necho "+strings.Repeat("harmless ", 28)+"\ntouch last", "elevate", "full", "reason", "why not"))
	rig.Equal(t, server.next().actions, []string{"deny", "Deny", "default", "Open"})
}

func TestOpenWithNoWidgetStartsATerminal(t *testing.T) {
	t.Parallel()
	r := rig.Prepare(t)
	r.Write(r.Root+"/bin/xdg-terminal-exec", "#!/bin/sh\nprintf '%s\\n' \"$@\" >~/terminal\n")
	r.Env["PATH"] = r.Root + "/bin:" + r.Env["PATH"]
	r.Start()
	server := newReplyingServer(r)
	r.Session("name", "a b; $(c)").Ask("hello")
	server.next()
	actOnNote(r, server.conn, 1, "ActionInvoked", "open")
	r.Until("a terminal opens", func() bool { return r.Read(r.Home+"/terminal") != "" })
	rig.Has(t, r.Read(r.Home+"/terminal"), "/ollie\nattach\n--\na b; $(c)\n")
}
