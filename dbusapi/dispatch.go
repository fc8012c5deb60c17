package dbusapi

import (
	"fmt"
	"log"
	"path"
	"reflect"
	"runtime/debug"

	"github.com/godbus/dbus/v5"

	"ollie/dbusapi/client"
	"ollie/runtime"
	"ollie/runtime/fault"
	"ollie/runtime/text"
)

// godbus's own dispatcher lets calls overtake each other, dies of a panic, and
// sends no reply if a string is not valid. This one takes its place.
//
// A Go method is a bus method of the same name. It may take a *call first. A
// *runtime.Session stands for a session's id. Its last result is an error.

type (
	objects map[dbus.ObjectPath]object
	object  map[string]iface
	iface   map[string]*method
)

type method struct {
	server    *Server
	fn        reflect.Value
	takesCall bool
	signature string
}

var sessionType = reflect.TypeFor[*runtime.Session]()

// export makes v's methods those of an interface. It must come before the
// connection is made.
func (s *Server) export(at dbus.ObjectPath, name string, v any) {
	methods := iface{}
	for m, fn := range reflect.ValueOf(v).Methods() {
		exported := &method{server: s, fn: fn}
		for in := range fn.Type().Ins() {
			switch in {
			case reflect.TypeFor[*call]():
				exported.takesCall = true
			case sessionType:
				exported.signature += "s"
			default:
				exported.signature += dbus.SignatureOfType(in).String()
			}
		}
		methods[m.Name] = exported
	}
	if s.objects[at] == nil {
		s.objects[at] = object{}
	}
	s.objects[at][name] = methods
}

// introspectable is what an object says of itself, inside its <node>.
type introspectable struct{ xml *string }

func (i introspectable) Introspect() (string, error) { return "<node>\n" + *i.xml + "</node>\n", nil }

// describe makes an object introspectable, and the paths that lead to it.
func (s *Server) describe(at dbus.ObjectPath, xml string) {
	const name = "org.freedesktop.DBus.Introspectable"
	if s.described[at] == nil {
		s.described[at] = new(`<interface name="` + name + `"><method name="Introspect"><arg name="xml" type="s" direction="out"/></method></interface>` + "\n")
		s.export(at, name, introspectable{s.described[at]})
		if at != "/" {
			s.describe(dbus.ObjectPath(path.Dir(string(at))), fmt.Sprintf("<node name=%q/>\n", path.Base(string(at))))
		}
	}
	*s.described[at] += xml
}

func (o objects) LookupObject(at dbus.ObjectPath) (dbus.ServerObject, bool) {
	found, ok := o[at]
	return found, ok
}

// LookupInterface takes a call with no interface as one to the fixed interface.
func (o object) LookupInterface(name string) (dbus.Interface, bool) {
	if name == "" {
		name = client.Manager
	}
	found, ok := o[name]
	return found, ok
}

func (i iface) LookupMethod(name string) (dbus.Method, bool) {
	found, ok := i[name]
	return found, ok
}

// serves reports whether msg will reach a method.
func (o objects) serves(msg *dbus.Message) bool {
	at, _ := msg.Headers[dbus.FieldPath].Value().(dbus.ObjectPath)
	found, ok := o[at].LookupInterface(header(msg, dbus.FieldInterface))
	if ok {
		_, ok = found.LookupMethod(header(msg, dbus.FieldMember))
	}
	return ok
}

func header(msg *dbus.Message, field dbus.HeaderField) string {
	value, _ := msg.Headers[field].Value().(string)
	return value
}

// DecodeArguments hands Call the whole message. godbus needs nothing else of a
// Method that has it.
func (m *method) DecodeArguments(_ *dbus.Conn, _ string, msg *dbus.Message, _ []any) ([]any, error) {
	return []any{msg}, nil
}

func (m *method) NumArguments() int     { return 0 }
func (m *method) NumReturns() int       { return 0 }
func (m *method) ArgumentValue(int) any { return nil }
func (m *method) ReturnValue(int) any   { return nil }

func (m *method) Call(args ...any) (results []any, err error) {
	msg := args[0].(*dbus.Message)
	c := m.server.callers.await(msg)
	defer c.yield()
	defer func() {
		if bug := recover(); bug != nil {
			log.Printf("%s: %v\n%s", header(msg, dbus.FieldMember), bug, debug.Stack())
			err = fmt.Errorf("a bug in ollie ended the call: %v", bug)
		}
		if err != nil {
			err = &dbus.Error{Name: client.ErrPrefix + string(fault.KindOf(err)), Body: []any{text.Clean(text.Clip(err.Error(), 8<<10))}}
		}
	}()
	<-m.server.ready
	in, err := m.arguments(c, msg)
	if err != nil {
		return nil, err
	}
	out := m.fn.Call(in)
	if err, failed := out[len(out)-1].Interface().(error); failed {
		return nil, err
	}
	for _, value := range out[:len(out)-1] {
		result, err := sendable(value.Interface())
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (m *method) arguments(c *call, msg *dbus.Message) (in []reflect.Value, err error) {
	if got, _ := msg.Headers[dbus.FieldSignature].Value().(dbus.Signature); got.String() != m.signature {
		return nil, fault.Invalid.Errorf("invalid arguments: %s takes (%s), not (%s)", header(msg, dbus.FieldMember), m.signature, got)
	}
	if m.takesCall {
		in = append(in, reflect.ValueOf(c))
	}
	for _, sent := range msg.Body {
		arg := reflect.New(m.fn.Type().In(len(in)))
		if session, ok := arg.Interface().(**runtime.Session); ok {
			*session, err = m.server.m.Session(sent.(string))
		} else {
			err = fault.Invalid.Wrap(dbus.Store([]any{sent}, arg.Interface()))
		}
		if err != nil {
			return nil, err
		}
		in = append(in, arg.Elem())
	}
	return in, nil
}

// maxString is below the size at which a bus drops the sender.
const maxString = 30 << 20

// sendable returns v with every string in it valid for the bus.
func sendable(v any) (any, error) {
	if s, ok := v.(string); ok && len(s) > maxString {
		return nil, fault.Limit.Errorf("the reply has %d bytes, too many for the bus; compact the session, or read it through the file tree", len(s))
	}
	value := reflect.New(reflect.TypeOf(v)).Elem()
	value.Set(reflect.ValueOf(v))
	clean(value)
	return value.Interface(), nil
}

func clean(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if cleaned := text.Clean(v.String()); cleaned != v.String() {
			v.SetString(cleaned)
		}
	case reflect.Slice:
		for i := range v.Len() {
			clean(v.Index(i))
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() {
				clean(field)
			}
		}
	}
}
