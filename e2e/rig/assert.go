package rig

import (
	"reflect"
	"strings"
	"testing"

	"ollie/runtime/fault"
)

// Must ends the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Equal fails the test unless got is want.
func Equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("\n got %#v\nwant %#v", got, want)
	}
}

// Has fails the test unless s holds each of parts, in that order.
func Has(tb testing.TB, s string, parts ...string) {
	tb.Helper()
	rest := s
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			tb.Errorf("want %q, in its place, in:\n%.4000s", part, s)
			return
		}
	}
}

// Lacks fails the test if s holds any of parts.
func Lacks(tb testing.TB, s string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if strings.Contains(s, part) {
			tb.Errorf("want no %q in:\n%.4000s", part, s)
		}
	}
}

// Fails fails the test unless err is of this kind, and says each of parts.
func Fails(tb testing.TB, err error, kind fault.Kind, parts ...string) {
	tb.Helper()
	if err == nil || fault.KindOf(err) != kind {
		tb.Errorf("want an error of kind %s; got %s: %v", kind, fault.KindOf(err), err)
		return
	}
	Has(tb, err.Error(), parts...)
}
