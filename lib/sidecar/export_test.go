package sidecar

import (
	"io/fs"
	"syscall"
	"time"
)

// Disk is what a state folder's file system refuses. Permissions would not stop root.
type Disk int

const (
	Healthy  Disk = iota
	Full          // takes no bytes, but renames a file
	ReadOnly      // takes nothing
)

// UseDisk makes the sidecar's writes fail as disk says at the time.
func (s *Sidecar) UseDisk(disk *Disk) {
	write, place := s.memory.write, s.memory.incidents.place
	s.memory.write = func(path string, data []byte, mode fs.FileMode) error {
		if *disk != Healthy {
			return syscall.ENOSPC
		}
		return write(path, data, mode)
	}
	s.memory.incidents.place = func(from, to string) error {
		if *disk == ReadOnly {
			return syscall.EROFS
		}
		return place(from, to)
	}
}

// SetTimeout lets one test wait long for a live engine, and briefly for a dead one.
func (s *Sidecar) SetTimeout(d time.Duration) { s.config.Timeout = d }
