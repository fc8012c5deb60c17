package e2e

import (
	"bytes"
	"image"
	"image/png"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/godbus/dbus/v5"
	"github.com/godbus/dbus/v5/prop"

	. "ollie/e2e/rig"
)

// startPortal runs the real xdg-desktop-portal over a stand-in for a desktop's
// backend, whose screenshots end with the code in response. Whatever is opened
// is added to ~/opened.
func startPortal(r *Rig, shot string, response *atomic.Uint32) {
	type options = map[string]dbus.Variant
	const path, impl = "/org/freedesktop/portal/desktop", "org.freedesktop.impl.portal."
	conn := r.Dial().Conn
	for name, methods := range map[string]map[string]any{
		"Screenshot": {"Screenshot": func(dbus.ObjectPath, string, string, options) (uint32, options, *dbus.Error) {
			return response.Load(), options{"uri": dbus.MakeVariant((&url.URL{Scheme: "file", Path: shot}).String())}, nil
		}},
		"Access": {"AccessDialog": func(_ dbus.ObjectPath, _, _, _, _, _ string, _ options) (uint32, options, *dbus.Error) {
			return 0, options{}, nil
		}},
		"AppChooser": {"ChooseApplication": func(dbus.ObjectPath, string, string, []string, options) (uint32, options, *dbus.Error) {
			return 0, options{"choice": dbus.MakeVariant("viewer")}, nil
		}},
	} {
		Must(r.TB, conn.ExportMethodTable(methods, path, impl+name))
	}
	_, err := prop.Export(conn, path, prop.Map{impl + "Screenshot": {"version": {Value: uint32(2)}}})
	Must(r.TB, err)
	_, err = conn.RequestName(impl+"desktop.test", 0)
	Must(r.TB, err)
	share := r.Home + "/.local/share"
	r.Write(share+"/portals/test.portal", "[portal]\nDBusName="+impl+"desktop.test\nInterfaces="+impl+"Screenshot;"+impl+"Access;"+impl+"AppChooser\nUseIn=test\n")
	r.Write(share+"/portals/portals.conf", "[preferred]\ndefault=test\n")
	r.Write(share+"/view", "#!/bin/sh\necho \"$1\" >> ~/opened\n")
	r.Write(share+"/applications/viewer.desktop", "[Desktop Entry]\nType=Application\nName=Viewer\nExec="+share+"/view %u\n")
	r.Write(share+"/applications/mimeinfo.cache", "[MIME Cache]\ntext/plain=viewer.desktop\nx-scheme-handler/http=viewer.desktop\n")
	for _, service := range [][2]string{{"xdg-permission-store", impl + "PermissionStore"}, {"xdg-desktop-portal", "org.freedesktop.portal.Desktop"}} {
		cmd := r.Command("sh", "-c", "PATH=/usr/libexec:/usr/lib:$PATH exec "+service[0])
		cmd.Env = append(cmd.Env, "XDG_DESKTOP_PORTAL_DIR="+share+"/portals", "XDG_CURRENT_DESKTOP=test", "XDG_DATA_DIRS="+share,
			"DBUS_SYSTEM_BUS_ADDRESS="+r.Env["DBUS_SESSION_BUS_ADDRESS"])
		r.Spawn(cmd)
		r.Until(service[0]+" is on the bus", func() bool { return r.Owned(service[1]) })
	}
}

func TestDesktopTools(t *testing.T) {
	t.Parallel()
	r := New(t)
	var file bytes.Buffer
	Must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 1600, 100))))
	r.Write("a shot.png", file.String())
	r.Write("run", "#!/bin/sh\n")
	s, signals := r.Session("agent", "driver"), r.Listen()
	after := func(answer string, call Reply) string {
		s.Submit("go", call)
		Must(t, r.Typed("Answer", signals.Approval().ID, answer).Err)
		s.Await("idle")
		return r.Model.Last().Body.Get("messages.@reverse").Raw
	}
	Has(t, after("once", Use("gui_screenshot")), "it takes xdg-desktop-portal")
	var response atomic.Uint32
	startPortal(r, r.Work+"/a shot.png", &response)
	Lacks(t, after("deny", Use("gui_screenshot")), "base64")
	response.Store(1)
	Has(t, after("once", Use("gui_screenshot")), "cancelled")
	response.Store(0)
	Has(t, after("once", Use("gui_screenshot")), "data:image/png;base64", "1568x98")
	Equal(t, r.Read("a shot.png"), "")

	s.Shell("echo text | tee 'é notes.txt' at-12:00.txt /tmp/scratch.txt")
	for _, target := range []string{r.Model.URL, "é notes.txt", "/tmp/scratch.txt", "at-12:00.txt"} {
		r.Write(r.Home+"/opened", "")
		after("once", Use("gui_open", "target", target))
		if result := r.Model.Last().Last().Content; result != "opened "+target {
			t.Fatal(result)
		}
		r.Until("the viewer runs", func() bool { return r.Read(r.Home+"/opened") != "" })
		Has(t, r.Read(r.Home+"/opened"), target[len(target)-6:])
	}
	Has(t, s.Tool("gui_open", "target", "run"), "could run it")
	Has(t, s.Tool("gui_open", "target", "/etc/hosts"), "only files in")
	Has(t, s.Tool("gui_open", "target", "other:thing"), "only files and")
}
