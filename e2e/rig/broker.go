package rig

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
)

// startBroker runs dbus-broker in place of dbus-daemon. Its launcher expects
// systemd: to be handed its socket, and to have a journal. So the rig listens
// for it, and shows it a journal of its own in a private /run.
func (r *Rig) startBroker(config string) {
	socket := strings.TrimPrefix(r.Env["DBUS_SESSION_BUS_ADDRESS"], "unix:path=")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	Must(r.TB, err)
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	file, err := listener.File()
	Must(r.TB, err)
	defer file.Close()

	journal, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: r.Root + "/journal"})
	Must(r.TB, err)
	r.TB.Cleanup(func() { journal.Close() })
	Must(r.TB, errors.Join(os.Chmod(socket, 0o666), os.Chmod(r.Root+"/journal", 0o666))) // for r.User
	go io.Copy(io.Discard, journal)                                                      //nolint:errcheck // it ends with the socket

	launcher, err := exec.LookPath("dbus-broker-launch")
	Must(r.TB, err)
	cmd := r.Command("unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-ec",
		`mount -t tmpfs tmpfs /run; mkdir -p /run/systemd/journal; ln -s "$1" /run/systemd/journal/socket
LISTEN_PID=$$ LISTEN_FDS=1 exec "$2" --scope user --config-file "$3"`, "sh", r.Root+"/journal", launcher, config)
	cmd.ExtraFiles = []*os.File{file}
	r.BusDaemon = r.Spawn(cmd)
}
