package e2e

import (
	"math/rand/v2"
	"strings"
	"testing"

	"ollie/dbusapi/client"
	. "ollie/e2e/rig"
)

// Three followers take the same random conversation: by signal, by GetChat and
// by GetEntries, at random moments and in random page sizes. All must end up with it.
func TestEveryWayOfFollowingAgrees(t *testing.T) {
	t.Parallel()
	r, random := New(t), rand.New(rand.NewPCG(13, 14))
	signals, s := r.Listen(), r.Session()
	pieces := func() (some []string) {
		for range random.IntN(40) {
			some = append(some, []string{"a", "é", "☃", "😀", "\n", "\nuser: ", "\n  ", "= ", "\x00", "\r"}[random.IntN(10)])
		}
		return append(some, ".")
	}
	var polled string
	var followed []client.Entry
	var cursor int64
	poll := func(limit int32) (more bool) {
		var page string
		var entries []client.Entry
		Must(t, s.Call("GetChat", int64(len(polled))).Store(&page, new(int64)))
		Must(t, s.Typed("GetEntries", cursor, limit).Store(&entries, &cursor))
		polled += page
		for _, e := range entries {
			if last := len(followed) - 1; last >= 0 && followed[last].Index == e.Index {
				followed[last].Text += e.Text
			} else {
				followed = append(followed, e)
			}
		}
		return len(entries) > 0
	}
	for range 25 {
		release := make(chan struct{})
		reply := Reply{Chunks: pieces(), Hold: release}
		if random.IntN(2) == 0 {
			reply.Reasoning, reply.Calls = strings.Join(pieces(), ""), Use("plan", "plan", strings.Join(pieces(), "")).Calls
		}
		s.Submit(strings.ReplaceAll(strings.Join(pieces(), ""), "\x00", ""), reply)
		for range random.IntN(6) {
			poll(random.Int32N(3))
		}
		if random.IntN(3) == 0 {
			s.Submit("/plan") // a notice, perhaps in the middle of the answer
		}
		if close(release); random.IntN(4) == 0 {
			s.Do("Interrupt")
		}
		s.Await("idle")
	}
	for more := true; more; {
		more = poll(0)
	}

	chat, signalled := s.Chat(), ""
	for len(signalled) < len(chat) {
		body := signals.Body("ChatUpdated")
		Equal(t, body[1], any(int64(len(signalled))))
		signalled += body[2].(string)
	}
	Equal(t, []string{polled, signalled}, []string{chat, chat})
	Equal(t, followed, s.Entries())
	for _, e := range followed {
		prefix := map[string]string{"call": "assistant: -> ", "result": "= ", "failure": "= ", "notice": ":: "}[e.Kind]
		if first, _, _ := strings.Cut(e.Text, "\n"); e.Kind != "reasoning" && !strings.HasPrefix(chat[e.Offset:], prefix+first) && !strings.HasPrefix(chat[e.Offset:], e.Kind+": "+e.Text) {
			t.Errorf("%+v is not at its offset", e)
		}
	}
}
