package e2e

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/jpeg"
	"strings"
	"testing"

	. "ollie/e2e/rig"
)

// photo writes photo.jpg, and returns it in base64.
func photo(r *Rig) string {
	var file bytes.Buffer
	Must(r.TB, jpeg.Encode(&file, image.NewGray(image.Rect(0, 0, 12, 8)), nil))
	r.Write("photo.jpg", file.String())
	return base64.StdEncoding.EncodeToString(file.Bytes())
}

func TestImagesThroughASessionsPast(t *testing.T) {
	t.Parallel()
	r := New(t)
	data, s := photo(r), r.Session("name", "shared")
	sent := func(s *Session) int {
		s.Ask("again")
		defer s.Command("undo")
		return strings.Count(r.Model.Last().Body.Raw, data)
	}
	editor := startStdio(r, "acp")
	editor.send(1, "initialize", `{"protocolVersion":1}`)
	editor.send(2, "session/load", `{"sessionId":"shared","cwd":"$WORK","mcpServers":[]}`)
	editor.next(`"id":2`)
	editor.send(3, "session/prompt", `{"sessionId":"shared","prompt":[{"type":"image","mimeType":"image/jpeg","data":"`+data+`"}]}`)
	Has(t, editor.next(`"id":3`).Raw, "end_turn")
	s.Tool("file_read", "path", "photo.jpg")
	Equal(t, sent(s), 2)
	s.Command("fork 1 early")
	Equal(t, sent(r.Existing("early")), 1)
	s.Do("Compact")
	s.Await("idle")
	Equal(t, sent(s), 0)
	s.Command("undo")
	Equal(t, sent(s), 1)
	exported := r.Sh("ollie export shared")
	Has(t, exported, "> attached: image/jpeg, 12x8", "[image/jpeg, 12x8]")
	Lacks(t, exported, data)
}

func TestImagesThatCannotBeSent(t *testing.T) {
	t.Parallel()
	r := Prepare(t)
	r.Model.Blind = true
	r.Start()
	data, s := photo(r), r.Session("name", "blind", "backend", "ollama", "model", "small")
	r.Sh("head -c 200 photo.jpg > cut.jpg; cp photo.jpg \"it's a.jpg\"; cp photo.jpg \"it's.jpg\"")
	Has(t, r.Run("", "ollie", "ask", "-s", "blind", "-i", "photo.jpg", "-i", "cut.jpg", "look").Err, "cannot be decoded", "image 2 of 2")
	Has(t, r.Run("", "ollie", "ask", "-s", "blind", "-i", "photo.jpg", "look").Err, "small cannot see images")
	Equal(t, len(r.Model.Requests()), 0)
	Has(t, s.Tool("file_read", "path", "cut.jpg"), "cannot be decoded")
	Has(t, s.Tool("file_read", "path", "photo.jpg"), "not shown")
	Lacks(t, r.Model.Last().Body.Raw, data)
	// Terminals quote a dropped file in each of these ways.
	for _, path := range []string{"it's.jpg", `"it's a.jpg"`, `it\'s\ a.jpg`, `'it'\''s a.jpg'`, "file://" + r.Work + "/it's%20a.jpg"} {
		seeing := r.Session()
		Equal(t, seeing.Typed("Command", "image "+path+" what's this?").Err, nil)
		seeing.Await("idle")
		Has(t, seeing.Chat(), "user: what's this?", "attached")
	}
}
