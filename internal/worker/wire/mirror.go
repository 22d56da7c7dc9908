package wire

import (
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/lockbench/lockbench/internal/sys/mapped"
)

// MaxBatch bounds a batch of events.
const MaxBatch = 12 << 20

// halves are a mirror's file: one is the batch being sent, and the other the one being filled.
type halves [2]struct {
	// place is that of the batch in the worker's whole history.
	place, length atomic.Int64
	batch         [MaxBatch]byte
}

// A Mirror keeps a worker's unsent events in a mapped file, where the coordinator
// finds them if the worker is killed. It costs no system call.
type Mirror struct {
	halves  *halves
	unmap   func() error
	filling int
}

// CreateMirror makes the file of a mirror. It takes room only as it is used.
func CreateMirror(path string) error {
	return errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, int64(unsafe.Sizeof(halves{}))))
}

// OpenMirror maps the file for the rest of this process's life.
func OpenMirror(path string) (*Mirror, error) {
	shared, unmap, err := mapped.Open[halves](path)
	return &Mirror{halves: shared, unmap: unmap}, err
}

// Copy takes what has been added to the batch being filled.
func (m *Mirror) Copy(batch []byte) {
	half := &m.halves[m.filling]
	had := half.length.Load()
	copy(half.batch[had:], batch[had:])
	half.length.Store(int64(len(batch)))
}

// Turn starts the next batch. The one before the last must have been sent.
func (m *Mirror) Turn() {
	last := &m.halves[m.filling]
	m.filling = 1 - m.filling
	next := &m.halves[m.filling]
	next.length.Store(0)
	next.place.Store(last.place.Load() + last.length.Load())
}

// Unsent returns the events that a dead worker recorded after the bytes received.
func Unsent(path string, received int64) (batch []byte, _ error) {
	m, err := OpenMirror(path)
	if err != nil {
		return nil, err
	}
	inOrder := []int{0, 1}
	if m.halves[1].place.Load() < m.halves[0].place.Load() {
		slices.Reverse(inOrder)
	}
	for _, i := range inOrder {
		half := &m.halves[i]
		from := received + int64(len(batch)) - half.place.Load()
		to := half.length.Load()
		if to > 0 && from < 0 || to > MaxBatch {
			err = errors.New("a gap in the history")
		} else if from >= 0 && from < to {
			batch = append(batch, half.batch[from:to]...)
		}
	}
	return batch, errors.Join(err, m.unmap())
}
