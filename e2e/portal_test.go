package e2e

import (
	"bytes"
	"image"
	"image/png"
	"testing"

	"github.com/godbus/dbus/v5"

	. "ollie/e2e/rig"
)

// The portal here is a stand-in, since a real one needs a desktop behind it.
func TestDesktopTools(t *testing.T) {
	t.Parallel()
	r := New(t)
	var file bytes.Buffer
	Must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 3840, 2160))))
	r.Write("shot.png", file.String())
	r.Write("run", "#!/bin/sh\n")
	type options = map[string]dbus.Variant
	const path = "/org/freedesktop/portal/desktop"
	conn, opened := r.Dial().Conn, make(chan string, 1)
	respond := func(string, options) (dbus.ObjectPath, *dbus.Error) {
		_ = conn.Emit(path+"/request", "org.freedesktop.portal.Request.Response", uint32(0), options{"uri": dbus.MakeVariant("file://" + r.Work + "/shot.png")})
		return path + "/request", nil
	}
	Must(t, conn.ExportMethodTable(map[string]any{"Screenshot": respond}, path, "org.freedesktop.portal.Screenshot"))
	Must(t, conn.ExportMethodTable(map[string]any{"OpenURI": func(parent, uri string, o options) (dbus.ObjectPath, *dbus.Error) {
		opened <- uri
		return respond(parent, o)
	}}, path, "org.freedesktop.portal.OpenURI"))
	_, err := conn.RequestName("org.freedesktop.portal.Desktop", 0)
	Must(t, err)
	s, signals := r.Session("agent", "driver"), r.Listen()
	after := func(answer string, call Reply) string {
		s.Submit("go", call)
		Must(t, r.Typed("Answer", signals.Approval().ID, answer).Err)
		s.Await("idle")
		return r.Model.Last().Body.Raw
	}
	Lacks(t, after("deny", Use("gui_screenshot")), "base64")
	Has(t, after("once", Use("gui_screenshot")), "1568x882", "data:image/png;base64")
	Equal(t, r.Read("shot.png"), "")
	Has(t, after("once", Use("gui_open", "target", r.Model.URL)), "opened http")
	Equal(t, len(opened), 1)
	Has(t, s.Tool("gui_open", "target", "run"), "could run it")
	Has(t, s.Tool("gui_open", "target", "/etc/hosts"), "only files in")
}
