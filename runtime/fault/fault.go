// Package fault gives every failure a kind. Each front end maps kinds to its
// own protocol once; the text names the cause and, where there is one, the fix.
package fault

import (
	"errors"
	"fmt"
)

// A Kind is a class of failure. Its value ends the D-Bus error name.
type Kind string

// The kinds.
const (
	NotFound Kind = "NotFound" // no such session, backend, agent, process or file
	Invalid  Kind = "Invalid"  // the request is malformed
	Exists   Kind = "Exists"   // the name is taken
	Busy     Kind = "Busy"     // not during a turn
	Denied   Kind = "Denied"   // a rule or a person forbids it
	Limit    Kind = "Limit"    // past a stated limit
	Config   Kind = "Config"   // a file that the user wrote is wrong
	Backend  Kind = "Backend"  // the model's server failed
	Sandbox  Kind = "Sandbox"  // the sandbox cannot start
	Storage  Kind = "Storage"  // the store cannot be read or written
	Failed   Kind = "Failed"   // anything else
)

type kinded struct {
	kind Kind
	error
}

func (e kinded) Unwrap() error { return e.error }

// Errorf is fmt.Errorf for an error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return kinded{k, fmt.Errorf(format, args...)}
}

// Wrap gives err this kind. A nil err stays nil.
func (k Kind) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return kinded{k, err}
}

// KindOf returns the outermost kind in err's chain, or Failed.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[kinded](err); ok {
		return e.kind
	}
	return Failed
}
