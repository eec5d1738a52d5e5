package document

import (
	"runtime"
	"sync/atomic"

	"github.com/rollcall/rollcall/lib/fanout"
)

// OnAllCores calls do(0) to do(n-1), for checks that only compute.
func OnAllCores(n int, do func(i int)) {
	const chunk = 4 // so that cores seldom share a cache line
	var next atomic.Int64
	work := func() {
		for end := 0; end < n; {
			end = int(next.Add(chunk))
			for i := end - chunk; i < min(end, n); i++ {
				do(i)
			}
		}
	}
	fanout.All(min(runtime.GOMAXPROCS(0), 1+n/(2*chunk)), func(int) { work() })
}
