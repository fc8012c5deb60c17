package tool

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"ollie/runtime/limit"
)

type shellArgs struct {
	Command    string    `json:"command"`
	Timeout    float64   `json:"timeout,omitempty" doc:"Seconds; default 120"`
	Background bool      `json:"background,omitempty" doc:"For servers and watchers: return at once"`
	Elevate    Elevation `json:"elevate,omitempty" enum:"network git full" doc:"Ask the user for more access"`
	Reason     string    `json:"reason,omitempty" doc:"Why you elevate"`
}

var errStrict = errors.New("refused: this session is strict, so only the user's tool scripts run, and no inline code")

func shell() Tool {
	return define("shell", "Run a bash command in the working directory. Returns its output, and its exit status if not 0.", runShell).prompting(
		"Each command starts afresh in the working directory, with no stdin. In the sandbox there is no network and .git is read-only: " +
			"to install packages set elevate to network, to commit set it to git, and use full only when neither will do. The user may refuse.")
}

func runShell(ctx context.Context, h Host, a shellArgs) (string, error) {
	if h.Strict() {
		return "", errStrict
	}
	if strings.TrimSpace(a.Command) == "" || strings.ContainsRune(a.Command, 0) {
		return "", errors.New("the command is blank or holds a NUL")
	}
	if a.Elevate != None {
		if err := h.Approve(ctx, a.Elevate, a.Command, a.Reason); err != nil {
			return "", err
		}
	}
	box, err := h.Box(ctx, a.Elevate)
	if err != nil {
		return "", err
	}
	argv, cleanUp, err := languages()["bash"].argv(box, a.Command)
	if err != nil {
		return "", err
	}
	exit, err := h.Exec(ctx, Job{Box: box, Label: a.Command, Argv: argv, Elevation: a.Elevate, Timeout: timeout(a.Timeout), Background: a.Background})
	if exit.Detached == 0 {
		cleanUp()
	}
	return report(exit, err)
}

func timeout(seconds float64) time.Duration {
	if seconds <= 0 {
		return limit.Command
	}
	return time.Duration(min(seconds, limit.MaxCommand.Seconds()) * float64(time.Second))
}

// report words a command's end for the model.
func report(exit Exit, err error) (string, error) {
	switch {
	case err != nil:
	case exit.Detached != 0:
		return strings.TrimSpace(fmt.Sprintf("%s\n[running in the background as pid %d; the process tool reads or stops it]", exit.Output, exit.Detached)), nil
	case exit.Code != 0:
		err = fmt.Errorf("exit status %d", exit.Code)
	}
	return exit.Output, err
}
