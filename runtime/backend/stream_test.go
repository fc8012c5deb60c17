package backend

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

func filter(chunks ...string) (thought, answer string) {
	var f thinkFilter
	for _, chunk := range chunks {
		t, a := f.split(chunk)
		thought, answer = thought+t, answer+a
	}
	t, a := f.flush()
	return thought + t, answer + a
}

func TestThinkFilterHoweverTheTextIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for text, want := range map[string][2]string{
		"<think>a < b</think>\n\n  code": {"a < b", "  code"},
		"\n<think></think>x</think>":     {"", "x</think>"},
		"<think>never closed </thi":      {"never closed </thi", ""},
		"  <thin ice>":                   {"", "  <thin ice>"},
		"say <think>this</think>":        {"", "say <think>this</think>"},
		"<":                              {"", "<"},
	} {
		for range 200 {
			var chunks []string
			for rest := text; rest != ""; {
				n := 1 + random.IntN(min(len(rest), 6))
				chunks, rest = append(chunks, rest[:n]), rest[n:]
			}
			if thought, answer := filter(chunks...); [2]string{thought, answer} != want {
				t.Fatalf("%q gave %q and %q", chunks, thought, answer)
			}
		}
	}
}

func TestEventFraming(t *testing.T) {
	for _, stream := range []string{
		"data: {\"n\":1}\n\ndata: {\"n\":2}\n\ndata: [DONE]\n\ndata: {\"n\":3}\n\n",
		strings.Repeat(": still working\r\n\r\n", 500) + "event: x\r\nid: 7\r\ndata:{\"n\":1}\r\n\r\nretry: 5\r\ndata: {\"n\":2,\"error\":null}",
		"{\"n\":1}\n{\"n\":2}\n",
	} {
		got := ""
		for event, err := range Events(iotest.OneByteReader(strings.NewReader(stream))) {
			if got += event.Get("n").Raw; err != nil {
				t.Error(err)
			}
		}
		if got != "12" {
			t.Errorf("%.80q gave %q", stream, got)
		}
	}
}

func TestARepeatedFrameLosesNothing(t *testing.T) {
	stream := ""
	for _, delta := range []string{
		`"reasoning":"a"`, `"reasoning":"b"`, `"content":"1"`, `"content":"\"2\n"`, `"content":"3","reasoning":"c"`, `"content":"4","reasoning":"c"`,
		`"content":null`, `"content":"5","tool_calls":[{"function":{"name":"t","arguments":"x"}}]`, `"content":"6","tool_calls":[{"function":{"name":"t","arguments":"x"}}]`,
		`"content":"7"`,
	} {
		stream += `data: {"id":"i","choices":[{"delta":{` + delta + "}}]}\n"
	}
	r := new(receiver)
	err := r.each(Events(strings.NewReader(stream)), (&chunkReader{receiver: r}).read)
	if got := r.thoughts.String() + r.answer.String() + string(r.calls[0].arguments); got != "abcc1\"2\n34567xx" || err != nil || r.frame.after != "}}]}" {
		t.Errorf("got %q, %v, in %+v", got, err, r.frame)
	}
}

// Whatever a server sends, the reply is one that the history can hold.
func FuzzResponse(f *testing.F) {
	f.Add(`data: {"choices":[{"delta":{"content":"<think>\u0000","tool_calls":[{"function":{"name":"a b","arguments":"{\"x"}}]},"finish_reason":"stop"}]}`)
	f.Add(`{"type":"content_block_delta","delta":{"type":"signature_delta"}}` + "\n" + `{"type":"message_delta","delta":{"stop_reason":"max_tokens"}}`)
	f.Add(`data: {"choices":[{"delta":{"tool_calls":[{"extra_content":{"a":},"function":{"name":"a"}}]},"finish_reason":"stop"}]}`)
	f.Fuzz(func(t *testing.T, stream string) {
		chat, messages := new(receiver), new(receiver)
		for r, err := range map[*receiver]error{
			chat:     chat.each(Events(strings.NewReader(stream)), (&chunkReader{receiver: chat}).read),
			messages: messages.each(Events(strings.NewReader(stream)), (&blockReader{receiver: messages}).read),
		} {
			reply, _ := r.finish(new(Request), err)
			if _, err := json.Marshal(reply.Message); err != nil || strings.ContainsRune(reply.Content, 0) {
				t.Errorf("%+v: %v", reply, err)
			}
			for _, call := range reply.ToolCalls {
				if call.Arguments[0] != '{' || !portableID.MatchString(call.ID) || call.Name == "" {
					t.Errorf("%+v", call)
				}
			}
		}
	})
}
