package tool

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ollie/runtime/text"
)

type processArgs struct {
	Action string `json:"action,omitempty" enum:"list output stop"`
	PID    int    `json:"pid,omitempty"`
	Signal string `json:"signal,omitempty" doc:"For stop; default TERM"`
}

func process() Tool {
	return define("process", "List your background processes, read one's output, or stop one.", func(_ context.Context, h Host, a processArgs) (string, error) {
		if a.Action == "stop" {
			sent, err := h.Signal(a.PID, cmp.Or(a.Signal, "TERM"))
			if err != nil {
				return "", err
			} else if !sent {
				return "it had already exited", nil
			}
			return "signal sent", nil
		}
		all := h.Processes()
		if a.Action == "output" || a.Action == "" && a.PID != 0 {
			output, err := h.ProcessOutput(a.PID)
			if i := slices.IndexFunc(all, func(p Process) bool { return p.PID == a.PID }); i >= 0 {
				output = fmt.Sprintf("[%s]\n%s", all[i].Status(), output)
			}
			return output, err
		}
		var list strings.Builder
		for _, p := range all {
			fmt.Fprintf(&list, "%d %s %s\n", p.PID, p.Status(), text.Excerpt(p.Command, 200))
		}
		return cmp.Or(list.String(), "no background processes"), nil
	})
}
