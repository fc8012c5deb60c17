//go:build desktop

// Package desktop tests the widget in a real Plasma, and the packages in a real
// Debian. `make test-desktop` makes those systems, and runs the tests.
package desktop

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"ollie/e2e/rig"
)

// A plasma is a desktop on a screen of its own, with ollie installed in its
// home and the widget in its panel.
type plasma struct {
	*rig.Rig
	t      *testing.T
	system string // the root directory that Plasma runs from
	shell  *rig.Process
	apps   *registry
}

func system(t *testing.T, name string) string {
	roots := os.Getenv("OLLIE_TEST_ROOTS")
	if roots == "" {
		t.Fatal("OLLIE_TEST_ROOTS is not set; run make test-desktop")
	}
	return filepath.Join(roots, name)
}

var making sync.Mutex // runs of make share a build directory

func makeIn(t *testing.T, dir string, args ...string) {
	t.Helper()
	making.Lock()
	defer making.Unlock()
	cmd := exec.Command("make", append([]string{"-C", dir}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("make %v: %v\n%s", args, err, out)
	}
}

// install installs a checkout into a home. With DESTDIR set, make leaves the
// real desktop's bus alone.
func install(t *testing.T, checkout, home string) {
	makeIn(t, checkout, "install", "DESTDIR=/", "PREFIX="+home+"/.local")
}

const (
	inPanel   = `var panel = new Panel; panel.location = "bottom"; panel.height = 44; panel.floating = false; var widget = panel.addWidget("org.ollie.widget");`
	onDesktop = `desktops()[0].addWidget("org.ollie.widget", 40, 40, 800, 640);`
)

// qmlTrouble is a warning from the widget's own files.
var qmlTrouble = regexp.MustCompile(`.*org\.ollie\.widget/.*|.*No signal handler.*`)

// prepare starts no daemon: the bus does, on the first call.
func prepare(t *testing.T, suite string) *plasma {
	t.Parallel()
	p := &plasma{Rig: rig.PrepareHome(t), t: t, system: system(t, suite)}
	install(t, rig.Source(), p.Home)
	p.Env["SHELL"] = "/bin/sh"

	numbers, told, err := os.Pipe()
	rig.Must(t, err)
	defer numbers.Close()
	x := p.Command("Xvfb", "-displayfd", "3", "-screen", "0", "1100x800x24", "-nolisten", "tcp", "-noreset")
	x.ExtraFiles = []*os.File{told}
	p.Spawn(x)
	told.Close()
	number, err := bufio.NewReader(numbers).ReadString('\n')
	rig.Must(t, err)
	p.Env["DISPLAY"] = ":" + strings.TrimSpace(number)
	p.Spawn(p.Command("openbox"))
	p.StartBus()
	p.apps = newRegistry(p.Rig)
	return p
}

// inside starts a program of the Plasma system.
func (p *plasma) inside(argv ...string) *rig.Process {
	cmd := p.Command("bwrap", append([]string{
		"--ro-bind", p.system, "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", p.Root, p.Root,
		"--ro-bind", "/tmp/.X11-unix", "/tmp/.X11-unix", "--unshare-pid", "--die-with-parent",
	}, argv...)...)
	cmd.Env = append(cmd.Env, "PATH=/usr/bin", "QT_QPA_PLATFORM=xcb", "QT_QUICK_BACKEND=software", "QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1",
		"QT_FORCE_STDERR_LOGGING=1", "XDG_CURRENT_DESKTOP=KDE", "KDE_SESSION_VERSION=6", "KDE_FULL_SESSION=true")
	return p.Spawn(cmd)
}

// login starts Plasma in a colour scheme, and places the widget with a script.
func (p *plasma) login(scheme, layout string) {
	p.Write(p.Home+"/.config/kdeglobals", p.Read(p.system+"/usr/share/color-schemes/"+scheme+".colors")+
		"\n[Icons]\nTheme="+map[string]string{"BreezeLight": "breeze", "BreezeDark": "breeze-dark"}[scheme]+"\n[KDE]\nLookAndFeelPackage=test\n")
	look := p.Home + "/.local/share/plasma/look-and-feel/test/"
	p.Write(look+"metadata.json", `{"KPackageStructure": "Plasma/LookAndFeel", "KPlugin": {"Id": "test"}}`)
	p.Write(look+"contents/layouts/org.kde.plasma.desktop-layout.js", `var d = desktopsForActivity(activities()[0])[0];
d.wallpaperPlugin = "org.kde.color"; d.currentConfigGroup = ["Wallpaper", "org.kde.color", "General"]; d.writeConfig("Color", "#5c7a94");`+layout)
	p.inside("sh", "-c", "exec /usr/lib/*/libexec/kactivitymanagerd")
	p.Until("activities are managed", func() bool { // the name comes before the first activity, which the layout needs
		const manager = "org.kde.ActivityManager"
		var current string
		return p.Bus.Conn.Object(manager, "/ActivityManager/Activities").Call(manager+".Activities.CurrentActivity", 0).Store(&current) == nil && current != ""
	})
	p.shell = p.inside("plasmashell", "--no-respawn")
	p.t.Cleanup(func() {
		if trouble := qmlTrouble.FindAllString(p.shell.Output(), 20); trouble != nil {
			p.t.Errorf("the widget caused warnings:\n%s", strings.Join(trouble, "\n"))
		}
		if p.t.Failed() {
			p.shoot("failed-"+p.t.Name(), box{0, 0, 1100, 800})
		}
	})
}

func (p *plasma) xdotool(args ...any) {
	p.t.Helper()
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = fmt.Sprint(arg)
	}
	if result := p.Run("", "xdotool", words...); result.Code != 0 {
		p.t.Fatalf("xdotool %v: %s", args, result.Err)
	}
}

func (p *plasma) press(keys ...any) { p.xdotool(append([]any{"key"}, keys...)...) }

// write types text. A final newline is the Enter key.
func (p *plasma) write(text string) {
	line, enter := strings.CutSuffix(text, "\n")
	if p.xdotool("type", "--", line); enter {
		p.press("Return")
	}
}

// click clicks the middle of what has this name, once it has come to rest.
func (p *plasma) click(name string) {
	p.t.Helper()
	at := p.see(name)
	for again := p.see(name); again != at; again = p.see(name) {
		at = again
	}
	p.xdotool("mousemove", at.X+at.W/2, at.Y+at.H/2, "click", 1, "mousemove", 1090, 10)
}

func (p *plasma) clipboard() string { return p.Run("", "xclip", "-o", "-selection", "clipboard").Out }

// shoot saves a part of the screen in .build/screenshots.
func (p *plasma) shoot(name string, part box) {
	dir := filepath.Join(rig.Source(), ".build", "screenshots")
	rig.Must(p.t, os.MkdirAll(dir, 0o755))
	p.Run("", "import", "-window", "root", "-crop", fmt.Sprintf("%dx%d+%d+%d", part.W, part.H, part.X, part.Y), "+repage",
		filepath.Join(dir, strings.ReplaceAll(name, "/", "-")+".png"))
}
