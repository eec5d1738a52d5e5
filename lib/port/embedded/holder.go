package embedded

import (
	"fmt"
	"os"
	"regexp"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// processStatus matches the program and the state in Linux's /proc/PID/stat.
var processStatus = regexp.MustCompile(`(?s)^\d+ \((.*)\) (\S) `)

// heldBy describes a lock's holder. Only Linux tells more of it than its id.
func heldBy(lock string, pid int) *port.BlockedError {
	blocked := &port.BlockedError{Lock: lock, PID: pid}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if match := processStatus.FindStringSubmatch(string(status)); match != nil {
		blocked.Program, blocked.Stopped = document.Visible(match[1]), match[2] == "T" || match[2] == "t"
	}
	return blocked
}

// holder finds the process that keeps others from the database. SQLite's locks for
// writing are on the -shm file, and it locks the database's own file while it closes it.
func (d *database) holder() *port.BlockedError {
	pid := writeLocker(d.path + "-shm")
	if pid == 0 {
		pid = writeLocker(d.path)
	}
	return heldBy(databaseFile, pid)
}

// StoppedHolders lists the processes that are known to be stopped in the middle of a write.
func (s *Store) StoppedHolders() []*port.BlockedError {
	holders := []*port.BlockedError{s.db.holder()}
	desks, _ := s.folder.desks() // a store has no tmp/ before its first write
	for _, desk := range desks {
		holders = append(holders, heldBy("an object", desk.pid))
	}
	var stopped []*port.BlockedError
	for _, holder := range holders {
		if holder.Stopped {
			stopped = append(stopped, holder)
		}
	}
	return stopped
}

// WhileIdle calls do while this store is in no transaction, and lets none begin. A
// process that stops itself in do keeps no other from the database.
func (s *Store) WhileIdle(do func()) {
	s.db.turn <- struct{}{}
	defer func() { <-s.db.turn }()
	do()
}
