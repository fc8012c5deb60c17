package ninep

import (
	"bufio"
	"bytes"
	"testing"

	"9fans.net/go/plan9"
)

// Any bytes give a message or an error, and never more than was sent.
func FuzzReceive(f *testing.F) {
	for _, call := range []plan9.Fcall{{Type: plan9.Twalk, Wname: []string{"s", "new"}}, {Type: plan9.Twrite, Data: []byte("hello")}} {
		data, _ := call.Bytes()
		f.Add(data)
		f.Add(append(data[:len(data)-6:len(data)-6], 0xff, 0xff, 0xff, 0xff, 0, 0))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if call, err := receive(bufio.NewReader(bytes.NewReader(data)), maxMessage); err == nil && len(call.Data)+len(call.Wname) > len(data) {
			t.Errorf("%q gave %v", data, call)
		}
	})
}
