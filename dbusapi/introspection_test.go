package dbusapi

import (
	"encoding/xml"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/godbus/dbus/v5"
	"github.com/godbus/dbus/v5/introspect"

	"ollie/dbusapi/client"
	"ollie/introspection"
)

func TestXMLMatchesTheCode(t *testing.T) {
	s := &Server{objects: objects{}}
	s.export(client.Path, client.Manager, manager{s})
	s.export(client.Path, client.Sessions, sessions{s})
	var node introspect.Node
	if err := xml.Unmarshal([]byte("<node>"+introspection.Interfaces()+"</node>"), &node); err != nil || len(node.Interfaces) != 2 {
		t.Fatalf("%d interfaces: %v", len(node.Interfaces), err)
	}
	for _, described := range node.Interfaces {
		code := s.objects[client.Path][described.Name]
		for _, m := range described.Methods {
			want := map[string]string{}
			for _, arg := range m.Args {
				want[arg.Direction] += arg.Type
			}
			found := code[m.Name]
			if delete(code, m.Name); found == nil {
				t.Errorf("%s is described, and not served", m.Name)
				continue
			}
			out := ""
			for i := range found.fn.Type().NumOut() - 1 {
				out += dbus.SignatureOfType(found.fn.Type().Out(i)).String()
			}
			if found.signature != want["in"] || out != want["out"] {
				t.Errorf("%s is (%s) → (%s), and described as %v", m.Name, found.signature, out, want)
			}
		}
		if len(code) > 0 {
			t.Errorf("served, and not described: %v", slices.Collect(maps.Keys(code)))
		}
	}
}

func TestEveryMemberHasAComment(t *testing.T) {
	if bare := regexp.MustCompile(`([^-]|[^-]-)>\s*<(method|signal) name="\w+"`).FindAllString(introspection.Interfaces(), -1); bare != nil {
		t.Errorf("no comment before %q", bare)
	}
}
