// Package rig runs the built programs as a user would have them: on a private
// bus, in a private home, with the real sandbox. Only the model is scripted.
package rig

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"ollie/dbusapi/client"
	"ollie/runtime/config"
)

// Patience is how long a test waits for something that should happen at once.
const Patience = 60 * time.Second

// Key is the API key of every backend.
const Key = "sk-test-0123456789abcdef"

// Source returns the top of the source tree.
func Source() string {
	dir, _ := os.Getwd()
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Bin returns the directory of the programs under test: OLLIE_TEST_BIN, or else
// one that it builds them into.
var Bin = sync.OnceValue(func() string {
	if dir := os.Getenv("OLLIE_TEST_BIN"); filepath.IsAbs(dir) {
		return dir
	} else if dir != "" {
		return filepath.Join(Source(), dir)
	}
	build := exec.Command("make", "-s", "build")
	build.Dir = Source()
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	return filepath.Join(Source(), ".build", "bin")
})

// A Rig is one user's desktop.
type Rig struct {
	TB    testing.TB
	Model *Model
	Bus   *client.Client
	Env   map[string]string // of every program that it starts
	Root  string
	Home  string
	Work  string // a project directory in the home

	// User, if set, is whom programs run as.
	User *syscall.Credential

	Daemon    *Process
	BusDaemon *Process
}

// Prepare makes the home, the model and the bus, and starts no daemon.
func Prepare(tb testing.TB) *Rig {
	r := PrepareHome(tb)
	r.StartBus()
	return r
}

// PrepareHome is Prepare with no bus.
func PrepareHome(tb testing.TB) *Rig {
	root, err := os.MkdirTemp("", "ollie") // short, for the sake of socket paths
	Must(tb, err)
	tb.Cleanup(func() {
		_ = exec.Command("chmod", "-R", "u+w", root).Run()
		_ = os.RemoveAll(root)
	})
	r := &Rig{TB: tb, Model: NewModel(tb), Root: root, Home: root + "/home", Work: root + "/home/work"}
	r.Env = map[string]string{
		"HOME": r.Home, "USER": "tester", "LANG": "C.UTF-8", "PATH": Bin() + ":/usr/local/bin:/usr/bin:/bin",
		"XDG_RUNTIME_DIR": root + "/run", "NAMESPACE": root + "/run/ns", "GORACE": "atexit_sleep_ms=0",
		"DBUS_SESSION_BUS_ADDRESS": "unix:path=" + root + "/run/bus",
		"OLLIE_BACKEND":            "openai", "OLLIE_MODEL": "small",
	}
	for _, name := range []string{"OLLAMA", "OPENAI", "OPENROUTER", "ANTHROPIC"} {
		r.Env["OLLIE_"+name+"_URL"], r.Env["OLLIE_"+name+"_KEY"] = r.Model.URL, Key
	}
	Must(tb, os.MkdirAll(r.Work, 0o755))
	Must(tb, os.MkdirAll(root+"/run", 0o700))
	r.Config("config.yaml", "retry_delay: 1ms\n")
	return r
}

// New is Prepare, and then Start.
func New(tb testing.TB, flags ...string) *Rig {
	r := Prepare(tb)
	r.Start(flags...)
	return r
}

// StartBus starts a session bus that activates only what is in the rig's home.
func (r *Rig) StartBus() {
	address := r.Env["DBUS_SESSION_BUS_ADDRESS"]
	r.Write(r.Root+"/bus.conf", fmt.Sprintf(`<busconfig><type>session</type><listen>%s</listen><auth>EXTERNAL</auth>
<servicedir>%s/.local/share/dbus-1/services</servicedir>
<policy context="default"><allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
<limit name="max_message_size">134217728</limit><limit name="max_replies_per_connection">50000</limit></busconfig>`, address, r.Home))
	if os.Getenv("OLLIE_TEST_BUS") == "dbus-broker" {
		r.startBroker(r.Root + "/bus.conf")
		r.Bus = r.Dial()
		return
	}
	cmd := r.Command("dbus-daemon", "--nofork", "--print-address", "--config-file", r.Root+"/bus.conf")
	out, err := cmd.StdoutPipe()
	Must(r.TB, err)
	r.BusDaemon = r.Spawn(cmd)
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		r.TB.Fatalf("dbus-daemon did not start: %v\n%s", err, r.BusDaemon.Output())
	}
	r.Bus = r.Dial()
}

// Dial opens another connection to the bus.
func (r *Rig) Dial() *client.Client {
	conn, err := dbus.Connect(r.Env["DBUS_SESSION_BUS_ADDRESS"], dbus.WithSignalHandler(dbus.NewSequentialSignalHandler()))
	Must(r.TB, err)
	r.TB.Cleanup(func() { conn.Close() })
	return &client.Client{Conn: conn}
}

// Start starts ollie-dbus, and waits until it has its name.
func (r *Rig) Start(flags ...string) {
	r.TB.Helper()
	r.Daemon = r.Spawn(r.Command("ollie-dbus", flags...))
	r.Until("the daemon is on the bus", func() bool {
		select {
		case <-r.Daemon.Done:
			r.TB.Fatalf("the daemon exited:\n%s", r.Daemon.Output())
		default:
		}
		return r.Owned(client.BusName)
	})
}

// Owned reports whether someone has a name on the bus.
func (r *Rig) Owned(name string) (owned bool) {
	Must(r.TB, r.Bus.Conn.BusObject().Call("org.freedesktop.DBus.NameHasOwner", 0, name).Store(&owned))
	return owned
}

// Stop sends the daemon a signal, and waits until it has gone.
func (r *Rig) Stop(signal syscall.Signal) {
	r.Daemon.Stop(signal)
	r.Until("the daemon is off the bus", func() bool { return !r.Owned(client.BusName) })
}

// Crash kills the daemon with SIGKILL and starts it again.
func (r *Rig) Crash(flags ...string) {
	r.Stop(syscall.SIGKILL)
	r.Start(flags...)
}

// Command returns a command with the rig's environment, in its project.
func (r *Rig) Command(program string, args ...string) *exec.Cmd {
	if _, err := os.Stat(filepath.Join(Bin(), program)); err == nil {
		program = filepath.Join(Bin(), program)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.WaitDelay = r.Work, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: r.User}
	for name, value := range r.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// A Result is what a program left.
type Result struct {
	Out, Err string
	Code     int
}

// Run runs a program to its end.
func (r *Rig) Run(stdin, program string, args ...string) Result {
	r.TB.Helper()
	var out, stderr bytes.Buffer
	cmd := r.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &stderr
	r.Spawn(cmd).Wait()
	return Result{out.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Sh runs a shell script that must succeed, and returns what it printed.
func (r *Rig) Sh(script string) string {
	r.TB.Helper()
	result := r.Run("", "bash", "-ec", script)
	if result.Code != 0 {
		r.TB.Fatalf("%s\nexit status %d\n%s%s", script, result.Code, result.Out, result.Err)
	}
	return result.Out
}

// Paths returns ollie's places in the rig's home.
func (r *Rig) Paths() config.Paths {
	return config.Paths{
		Home: r.Home, Config: r.Home + "/.config/ollie", Data: r.Home + "/.local/share/ollie",
		Cache: r.Home + "/.cache/ollie", State: r.Home + "/.local/state/ollie", Runtime: r.Root + "/run",
	}
}

func (r *Rig) inWork(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.Work, name)
}

// Write writes a file, in the project unless name is absolute. A script is made executable.
func (r *Rig) Write(name, content string) {
	r.TB.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	Must(r.TB, os.MkdirAll(filepath.Dir(r.inWork(name)), 0o755))
	// A child that is forked while a script is open for writing makes it "busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Must(r.TB, os.WriteFile(r.inWork(name), []byte(content), mode))
}

// Read returns a file's content, or "" if there is no such file.
func (r *Rig) Read(name string) string {
	data, _ := os.ReadFile(r.inWork(name))
	return string(data)
}

// Config writes a file in ollie's config directory.
func (r *Rig) Config(name, content string) { r.Write(filepath.Join(r.Paths().Config, name), content) }

// Until waits for a condition that no signal announces.
func (r *Rig) Until(what string, holds func() bool) {
	r.TB.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	for pause := 200 * time.Microsecond; !holds(); pause = min(pause*5/4, 20*time.Millisecond) {
		select {
		case <-ctx.Done():
			r.TB.Fatalf("gave up waiting until %s", what)
		case <-time.After(pause):
		}
	}
}
