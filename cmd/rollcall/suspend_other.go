//go:build !unix

package main

import "github.com/rollcall/rollcall/lib/port/embedded"

// suspendWhenIdle does nothing, since this system has no Ctrl-Z.
func suspendWhenIdle(*embedded.Store) {}
