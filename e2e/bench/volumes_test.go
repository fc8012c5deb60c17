//go:build bench

package bench

import (
	"testing"

	. "ollie/e2e/rig"
)

func TestVolumes(t *testing.T) {
	r := New(t)
	r.Config("config.yaml", "volumes: {limited: {kind: managed-local, size_limit: 1GB}, free: {kind: managed-local, size_limit: unlimited}}")
	s := r.Agent(`{"vfs": {"mounts": {"/limited": {"volume": "limited"}, "/free": {"volume": "free"}}}}`)
	for _, c := range [][2]string{
		{"writing 200 MB", "dd if=/dev/zero of=big bs=1M count=200 status=none"},
		{"reading 200 MB", "cat big > /dev/null"},
		{"making, reading and deleting 1,000 files", "for i in {1..1000}; do echo $i > f$i; done; cat f* > /dev/null; rm f*"},
	} {
		in := func(dir string) func() { return func() { Equal(t, s.Shell("cd "+dir+" && "+c[1]), "(no output)") } }
		m := medians(5, timed(in(".")), timed(in("/limited")), timed(in("/free")))
		report(t, "limited volume: "+c[0], m[1], "a plain directory", m[0], 0)
		report(t, "unlimited volume: "+c[0], m[2], "a plain directory", m[0], 0)
	}
}
