package worker

import (
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload"
)

const (
	flushEvery = 25 * time.Millisecond
	// Buyers wait for a coordinator that has fallen behind: first the new ones, and
	// then, with room left for notes of stalls, those under way.
	fullForArrivals = 4 << 20
	full            = wire.MaxBatch - 1<<20
)

// A journal records a worker's events and sends them in batches. The clock is
// read under its mutex, so events are in order and a watermark is a true promise.
type journal struct {
	conn   *wire.Conn
	mirror *wire.Mirror // nil unless a fault may kill this process

	mu      sync.Mutex
	drained sync.Cond
	batch   []byte
	last    int64

	flushing sync.Mutex
	spare    []byte
}

func newJournal(conn *wire.Conn) *journal {
	j := &journal{conn: conn, last: clock.Now()}
	j.drained.L = &j.mu
	return j
}

// record allocates nothing once the two buffers have grown.
func (j *journal) record(buyer, item int, step workload.Step, value int64) {
	j.mu.Lock()
	for step == workload.Arrived && len(j.batch) > fullForArrivals || len(j.batch) > full {
		j.drained.Wait()
	}
	now := j.tick()
	j.batch = wire.AppendEvent(j.batch, audit.Event{At: now, Value: value, Buyer: int32(buyer), Item: int32(item),
		Step: step})
	if j.mirror != nil {
		j.mirror.Copy(j.batch)
	}
	j.mu.Unlock()
}

// tick reads the clock, and notes a stall since the last reading.
func (j *journal) tick() int64 {
	now := clock.Now()
	for _, e := range audit.StallEvents(j.last, now, 0) {
		j.batch = wire.AppendEvent(j.batch, e)
	}
	j.last = now
	return now
}

func (j *journal) pulse() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.tick()
}

// flush sends what has been recorded, together with a report. If that fails the
// coordinator is gone, which the reader of instructions finds out too.
func (j *journal) flush(report wire.Report) {
	j.flushing.Lock()
	defer j.flushing.Unlock()
	j.mu.Lock()
	report.Watermark = j.tick()
	if j.mirror != nil {
		j.mirror.Copy(j.batch)
		j.mirror.Turn()
	}
	report.Events = j.batch
	j.batch = j.spare[:0]
	j.drained.Broadcast()
	j.mu.Unlock()
	_ = j.conn.Send(report)
	j.spare = report.Events
}

// run pulses and flushes until the returned function is called.
func (j *journal) run() (stop func()) {
	stopPulsing := clock.Every(clock.PulseEvery, j.pulse)
	stopFlushing := clock.Every(flushEvery, func() { j.flush(wire.Report{}) })
	return func() {
		stopPulsing()
		stopFlushing()
	}
}
