package rig

import (
	"io"
	"net"
	"strings"

	"9fans.net/go/plan9"
	ninep "9fans.net/go/plan9/client"
)

// Serve runs `olliesrv start`, which mounts the files on $OLLIE, and has
// `olliesrv stop` end the test.
func (r *Rig) Serve(flags ...string) {
	r.TB.Helper()
	r.ServeLater()
	if result := r.Run("", "olliesrv", append([]string{"start"}, flags...)...); result.Code != 0 || result.Err != "" {
		r.TB.Fatalf("olliesrv start: %+v", result)
	}
}

// ServeLater is Serve for a test that runs `olliesrv start` itself.
func (r *Rig) ServeLater() {
	r.Env["OLLIE"] = r.Home + "/mnt/ollie"
	r.TB.Cleanup(func() {
		if out, err := r.Command("olliesrv", "stop").CombinedOutput(); err != nil {
			r.TB.Errorf("olliesrv stop: %v\n%s", err, out)
		}
		if log := r.Read(r.Paths().State + "/olliesrv.log"); strings.Contains(log, "DATA RACE") || strings.Contains(log, "\ngoroutine ") {
			r.TB.Errorf("olliesrv crashed:\n%s", log)
		}
	})
}

// Socket connects to the daemon's 9P socket.
func (r *Rig) Socket() net.Conn {
	r.TB.Helper()
	socket, err := net.Dial("unix", r.Env["NAMESPACE"]+"/ollie")
	Must(r.TB, err)
	r.TB.Cleanup(func() { socket.Close() })
	return socket
}

// Files is the tree, as a stock 9P client has it.
type Files struct {
	*ninep.Fsys
	r *Rig
}

// Files attaches to the daemon's socket.
func (r *Rig) Files() Files {
	r.TB.Helper()
	conn, err := ninep.NewConn(r.Socket())
	Must(r.TB, err)
	fsys, err := conn.Attach(nil, "tester", "")
	Must(r.TB, err)
	return Files{fsys, r}
}

// Get returns a file's content.
func (f Files) Get(path string) string {
	f.r.TB.Helper()
	fid, err := f.Open(path, plan9.OREAD)
	Must(f.r.TB, err)
	defer fid.Close()
	data, err := io.ReadAll(fid)
	Must(f.r.TB, err)
	return string(data)
}

// Put writes to a file, and returns the first error.
func (f Files) Put(path, content string) error {
	fid, err := f.Open(path, plan9.OWRITE|plan9.OTRUNC)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(fid, content); err != nil {
		fid.Close()
		return err
	}
	return fid.Close()
}
