//go:build desktop

package desktop

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ollie/e2e/rig"
)

// shipped is what every way of installing brings, under its prefix.
var shipped = []string{
	"bin/ollie", "bin/ollie-dbus", "share/dbus-1/services/org.ollie.SessionManager.service",
	"share/plasma/plasmoids/org.ollie.widget/contents/ui/main.qml", "share/krunner/dbusplugins/org.ollie.krunner.desktop",
	"share/icons/hicolor/scalable/apps/org.ollie.SessionManager.svg", "share/man/man1/ollie-setup.1", "share/man/man1/ollie-dbus.1",
	"share/bash-completion/completions/ollie", "share/fish/vendor_completions.d/ollie.fish", "share/zsh/site-functions/_ollie",
}

func run(t *testing.T, argv ...string) string {
	t.Helper()
	out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, out)
	}
	return string(out)
}

func asRoot(t *testing.T, argv ...string) {
	t.Helper()
	if os.Getuid() != 0 {
		argv = append([]string{"sudo"}, argv...)
	}
	run(t, argv...)
}

// firstTurn sets ollie up as its manual says, and has it run a command. The
// shell that it is given has none of ollie's variables.
func firstTurn(r *rig.Rig, shell ...string) {
	for name := range r.Env {
		if strings.HasPrefix(name, "OLLIE_") {
			delete(r.Env, name)
		}
	}
	r.Model.Script(rig.Say("ok"), rig.Use("shell", "command", "echo made >file && echo it ran"), rig.Say("It is made."))
	result := r.Run("", shell[0], append(shell[1:], "-ec", "echo "+rig.Key+" | ollie setup -b openai -m small --url "+r.Model.URL+"; ollie ask make a file")...)
	rig.Has(r.TB, result.Out+result.Err, "small on openai answers", "It is made.")
	rig.Has(r.TB, r.Model.Last().Last().Content, "it ran")
	rig.Equal(r.TB, r.Read("file"), "made\n")
}

func TestFromAClone(t *testing.T) {
	t.Parallel()
	checkout := filepath.Join(t.TempDir(), "ollie")
	run(t, "git", "clone", "--quiet", "file://"+rig.Source(), checkout)
	r := rig.PrepareHome(t)
	install(t, checkout, r.Home)
	rig.Must(t, os.RemoveAll(checkout))
	for _, file := range shipped {
		_, err := os.Stat(r.Home + "/.local/" + file)
		rig.Must(t, err)
	}
	r.Env["PATH"] = r.Home + "/.local/bin:/usr/bin:/bin"
	r.StartBus()
	firstTurn(r, "sh")
}

func TestPackages(t *testing.T) {
	t.Parallel()
	makeIn(t, rig.Source(), "package", "VERSION=1.2.3")
	built := func(pattern string) string {
		files, _ := filepath.Glob(filepath.Join(rig.Source(), ".build", "packages", pattern))
		if len(files) != 1 {
			t.Fatalf("%s is %v", pattern, files)
		}
		return files[0]
	}
	listing := run(t, "rpm", "--query", "--package", "--requires", "--list", built("*.rpm"))
	rig.Has(t, listing, "bubblewrap >= 0.8")
	rig.Lacks(t, listing, "\n/usr/bin\n", "\n/usr/share\n") // other packages own those
	for _, file := range shipped {
		rig.Has(t, listing, "/usr/"+file)
	}

	// A bare Debian, so that apt must find every dependency. It sees no checkout.
	r := rig.PrepareHome(t)
	debian := r.Root + "/debian"
	t.Cleanup(func() { asRoot(t, "rm", "-rf", "--one-file-system", debian) })
	asRoot(t, "cp", "-a", system(t, "base"), debian)
	asRoot(t, "cp", built("*.deb"), debian+"/ollie.deb")
	asRoot(t, "env", "DEBIAN_FRONTEND=noninteractive", "chroot", debian, "apt-get", "install", "-y", "--no-install-recommends", "/ollie.deb")
	r.Env["PATH"] = "/usr/bin"
	// Under the partly covered /proc of --proc, ollie's own sandbox could not mount one.
	firstTurn(r, "bwrap", "--ro-bind", debian, "/", "--dev", "/dev", "--bind", "/proc", "/proc", "--tmpfs", "/tmp", "--bind", r.Root, r.Root,
		"--ro-bind", "/etc/passwd", "/etc/passwd", "--die-with-parent", "dbus-run-session", "--", "sh")
}
