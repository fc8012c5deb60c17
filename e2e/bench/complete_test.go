//go:build bench

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"ollie/dbusapi/client"
	"ollie/e2e/rig"
)

func TestComplete(t *testing.T) {
	r := rig.Prepare(t)
	r.Model.Mux.HandleFunc("POST /infill", func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		fmt.Fprint(w, `data: {"content":"sum(a, b)\n"}`+"\n\n"+`data: {"stop":true,"tokens_evaluated":9,"tokens_predicted":5}`+"\n\n")
	})
	r.Start()
	for _, size := range []int{1 << 10, 32 << 10} {
		var half strings.Builder
		for i := 0; half.Len() < size/2; i++ {
			fmt.Fprintf(&half, "\tvalue%d := compute(%d)\n", i, i)
		}
		prefix, suffix, n := half.String()+"\ttotal := ", "\n"+half.String(), 0
		complete := func(prefix, want string) {
			rig.Equal(t, rig.Get[string](r, r.Call("Complete", r.Work, "a.go", prefix, suffix, "")), want)
		}
		asked := medians(1000, timed(func() {
			n++
			complete(fmt.Sprint(prefix, n, " + "), "sum(a, b)")
		}), timed(func() {
			body, _ := json.Marshal(map[string]any{"input_prefix": prefix[max(len(prefix)-6<<10, 0):], "input_suffix": suffix[:min(len(suffix), 2<<10)], "stream": true})
			resp, err := http.Post(r.Model.URL+"/infill", "application/json", bytes.NewReader(body))
			rig.Must(t, err)
			_, _ = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
		}))
		report(t, fmt.Sprintf("Complete, %d KiB file", size>>10), asked[0], "a direct request", asked[1], float64(asked[1]+time.Millisecond)/float64(asked[1]))

		complete(prefix, "sum(a, b)")
		typed := prefix + "sum("
		hit := medians(2000, timed(func() { complete(typed, "a, b)") }), timed(func() {
			rig.Must(t, r.Bus.Conn.Object(client.BusName, client.Path).Call("org.freedesktop.DBus.Peer.Ping", 0).Err)
		}))
		report(t, fmt.Sprintf("Complete from the cache, %d KiB file", size>>10), hit[0], "a bus ping", hit[1], 2)
	}
}
