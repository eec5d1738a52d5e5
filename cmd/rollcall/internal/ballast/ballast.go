// Package ballast puts off the first garbage collections, which would otherwise
// run while the AWS SDK initializes and free nothing. It imports only the runtime,
// so that Go initializes it before the SDK.
package ballast

import "runtime"

// weight counts as heap, but is never touched and so takes no memory.
var weight = make([]byte, 16<<20)

// Drop lets the heap be as small as it would have been.
func Drop() {
	runtime.KeepAlive(weight)
	weight = nil
	go runtime.GC()
}
