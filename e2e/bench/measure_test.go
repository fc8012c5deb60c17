//go:build bench

// Package bench is `make bench`. Each figure is a ratio of two measurements
// from the same run, so that it means the same on any machine.
package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ollie/runtime/tool"
)

var rows []string

const bareRecvFlag = "--bare-recv"

func TestMain(m *testing.M) {
	tool.ServeSandbox()
	if len(os.Args) == 3 && os.Args[1] == bareRecvFlag {
		bareRecv(os.Args[2])
		return
	}
	code := m.Run()
	fmt.Println("\n" + strings.Join(rows, "\n"))
	os.Exit(code)
}

// report adds a row that sets ours beside a baseline. most is the goal for
// their ratio, or 0 for none. A miss fails the run.
func report[T time.Duration | megabytes](t *testing.T, work string, ours T, baseline string, theirs T, most float64) {
	t.Helper()
	ratio := float64(ours) / float64(theirs)
	row := fmt.Sprintf("%-50s %9s  %7.3fx  %s, %s", work, short(ours), ratio, baseline, short(theirs))
	if most > 0 {
		row += fmt.Sprintf(" (goal: at most %.3gx)", most)
	}
	if rows = append(rows, row); most > 0 && ratio > most {
		t.Error("missed: " + row)
	}
}

type megabytes float64

func short(v any) string {
	if d, ok := v.(time.Duration); ok {
		unit := time.Duration(1)
		for d/unit >= 1000 {
			unit *= 10
		}
		return d.Round(unit).String()
	}
	return fmt.Sprintf("%.1f MB", v)
}

// timed makes a measurement of how long f takes.
func timed(f func()) func() time.Duration {
	return func() time.Duration {
		start := time.Now()
		f()
		return time.Since(start)
	}
}

// medians takes each measurement n times, in turn, so that the machine's noise
// falls on all alike. A first round warms them up.
func medians(n int, measurements ...func() time.Duration) []time.Duration {
	samples := make([][]time.Duration, len(measurements))
	for range n + 1 {
		for i, measure := range measurements {
			samples[i] = append(samples[i], measure())
		}
	}
	var middle []time.Duration
	for _, taken := range samples {
		middle = append(middle, slices.Sorted(slices.Values(taken[1:]))[n/2])
	}
	return middle
}

// cpu returns the processor time that a process has had, in all its threads.
func cpu(pid int) time.Duration {
	var spent unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|2), &spent); err != nil { // as clock_getcpuclockid names it
		panic(err)
	}
	return time.Duration(spent.Nano())
}

// costing makes a measurement of the processor time that a process spends during f.
func costing(pid int, f func()) func() time.Duration {
	return func() time.Duration {
		before := cpu(pid)
		f()
		return cpu(pid) - before
	}
}
