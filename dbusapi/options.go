package dbusapi

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/godbus/dbus/v5"

	"ollie/runtime/fault"
)

// options are the a{sv} that a method takes.
type options map[string]dbus.Variant

// store copies each option to the pointer of its name. An unknown name or a
// wrong type is an error.
func (o options) store(into map[string]any) error {
	for name, value := range o {
		target, known := into[name]
		if !known {
			return fault.Invalid.Errorf("invalid option %.100q; the options are: %s", name, strings.Join(slices.Sorted(maps.Keys(into)), ", "))
		}
		// godbus would turn a number into the character with that code.
		want := reflect.TypeOf(target).Elem()
		if want.Kind() == reflect.String && value.Signature().String() != "s" || value.Store(target) != nil {
			return fault.Invalid.Errorf("invalid option %s: its type must be %s, not %s", name, dbus.SignatureOfType(want), value.Signature())
		}
	}
	return nil
}
