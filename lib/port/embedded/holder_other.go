//go:build !unix

package embedded

// writeLocker returns 0, since this system does not tell who holds a lock.
func writeLocker(string) int { return 0 }
