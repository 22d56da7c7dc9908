package wire

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// MaxBatch bounds a batch of events.
const MaxBatch = 12 << 20

// A mirror's file has two halves, for the batch being sent and the one being
// filled. Each starts with its place in the worker's whole history, and its length.
const (
	halfHeader = 16
	halfSize   = halfHeader + MaxBatch
)

// A Mirror keeps a worker's unsent events in a mapped file, where the coordinator
// finds them if the worker is killed. It costs no system call.
type Mirror struct {
	memory mmap.MMap
	half   []byte
	turn   int
}

// CreateMirror makes the file of a mirror. It takes room only as it is used.
func CreateMirror(path string) error {
	return errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, 2*halfSize))
}

// OpenMirror maps the file for the rest of this process's life.
func OpenMirror(path string) (*Mirror, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	memory, err := mmap.Map(file, mmap.RDWR, 0)
	if err != nil {
		return nil, err
	}
	return &Mirror{memory: memory, half: memory[:halfSize]}, nil
}

func place(half []byte) *atomic.Int64  { return (*atomic.Int64)(unsafe.Pointer(&half[0])) }
func length(half []byte) *atomic.Int64 { return (*atomic.Int64)(unsafe.Pointer(&half[8])) }

// Copy takes what has been added to the batch being filled.
func (m *Mirror) Copy(batch []byte) {
	had := length(m.half).Load()
	copy(m.half[halfHeader+had:], batch[had:])
	length(m.half).Store(int64(len(batch)))
}

// Turn starts the next batch. The one before the last must have been sent.
func (m *Mirror) Turn() {
	next := place(m.half).Load() + length(m.half).Load()
	m.turn = 1 - m.turn
	m.half = m.memory[m.turn*halfSize:][:halfSize]
	length(m.half).Store(0)
	place(m.half).Store(next)
}

// Unsent returns the events that a dead worker recorded after the bytes received.
func Unsent(path string, received int64) (batch []byte, _ error) {
	m, err := OpenMirror(path)
	if err != nil {
		return nil, err
	}
	halves := [][]byte{m.memory[:halfSize], m.memory[halfSize:]}
	slices.SortFunc(halves, func(x, y []byte) int { return cmp.Compare(place(x).Load(), place(y).Load()) })
	for _, half := range halves {
		from := received + int64(len(batch)) - place(half).Load()
		to := length(half).Load()
		if to > 0 && from < 0 || to > MaxBatch {
			err = errors.New("a gap in the history")
		} else if from >= 0 && from < to {
			batch = append(batch, half[halfHeader+from:halfHeader+to]...)
		}
	}
	return batch, errors.Join(err, m.memory.Unmap())
}
