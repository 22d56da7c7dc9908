// Package board is memory that a service's coordinator shares with its local
// workers. They draw buyers' numbers from it, and post how each instance is doing.
package board

import (
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/sys/mapped"
)

// A Board is one process's view of the shared file.
type Board struct {
	*layout
	// Close ends all use of the Board.
	Close func() error
}

type layout struct {
	// Numbered is the last number that a buyer was given.
	Numbered atomic.Int64
	Draws    Draws
	// Watched asks workers to keep the rest up to date, and to route by it.
	Watched atomic.Bool
	// FirstAnswer is on the monotonic clock.
	FirstAnswer atomic.Int64
	Instances   [setting.MaxInstances]Instance
}

// Draws counts, for each step and each operation of a flow, the people who have come to its share.
type Draws [128]atomic.Int64

// An Instance is the state of one instance of the service.
type Instance struct {
	// Open counts the requests under way, and Answered the clear replies so far.
	Open, Answered atomic.Int64
	// Down is set from a crash until a new instance listens.
	Down atomic.Bool
}

// Create makes a blank board. Nobody may have the file open.
func Create(path string) (*Board, error) {
	if err := os.WriteFile(path, make([]byte, unsafe.Sizeof(layout{})), 0o600); err != nil {
		return nil, err
	}
	return Open(path)
}

// Open maps a board that Create has made.
func Open(path string) (*Board, error) {
	shared, unmap, err := mapped.Open[layout](path)
	if err != nil {
		return nil, err
	}
	return &Board{shared, unmap}, nil
}

// LeastBusy picks among n instances as a load balancer does, starting at first.
// It is false if all are down.
func (b *Board) LeastBusy(first, n int) (instance int, up bool) {
	instance = first
	var least int64
	for i := range n {
		candidate := (first + i) % n
		in := &b.Instances[candidate]
		open := in.Open.Load()
		if !in.Down.Load() && (!up || open < least) {
			instance = candidate
			least = open
			up = true
		}
	}
	return instance, up
}
