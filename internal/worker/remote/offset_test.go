package remote

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload"
)

// A world has a coordinator whose clock is the true time, and a host whose clock is not.
type world struct {
	now, ahead int64
	ppm        float64
	// out and back are each leg's least delay; either may take several times as long.
	out, back time.Duration
	random    *rand.Rand
	gauge     gauge
}

func (w *world) local() int64 { return w.now + w.ahead + int64(float64(w.now)*w.ppm/1e6) }

func (w *world) probe() {
	sent := w.local()
	w.now += int64(w.out) + int64(w.random.ExpFloat64()*50e3)
	arrived := w.now
	w.now += int64(w.back) + int64(w.random.ExpFloat64()*50e3)
	w.gauge.observe(sent, arrived, w.local())
}

func (w *world) begin() *steadyClock {
	for range probesAtStart {
		w.probe()
	}
	c := newSteadyClock(&w.gauge, w.local())
	c.open(w.local())
	return c
}

// tell reports one event that happens now, and returns when the audit takes it to be.
func (w *world) tell(t *testing.T, c *steadyClock, done *wire.Done) (at, watermark int64) {
	t.Helper()
	report := wire.Report{
		Events:    wire.AppendEvent(nil, audit.Event{At: w.local(), Value: w.local(), Step: workload.Arrived}),
		Watermark: w.local(),
		Done:      done,
	}
	if err := c.correct(&report); err != nil {
		t.Fatal(err)
	}
	events, err := wire.DecodeEvents(nil, report.Events, 0, c.offset)
	if err != nil || events[0].Value > events[0].At {
		t.Fatalf("an arrival became %+v, %v", events, err)
	}
	return events[0].At, report.Watermark - c.offset
}

func TestEventsStayWithinTheBoundThroughTenMinutesOfDrift(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		w := &world{
			now: 1e9, ahead: random.Int64N(1e15), ppm: []float64{-99, 99, 0, 20}[seed%4], random: random,
			out: time.Duration(random.Int64N(400e3)), back: time.Duration(random.Int64N(400e3)),
		}
		c := w.begin()
		if limit := int64(w.out+w.back) + int64(2*slack); c.bound > limit {
			t.Errorf("seed %d: a bound of %d ns is of no use; want at most %d", seed, c.bound, limit)
		}
		var promised int64
		for w.now < int64(10*time.Minute) {
			w.now += int64(probeEvery)
			for range 2 { // on either side of a probe, which may move the shift
				at, watermark := w.tell(t, c, nil)
				if off := max(at-w.now, w.now-at); off > c.bound || at < promised || watermark < at {
					t.Fatalf("seed %d: an event at %d is dated %d, between watermarks %d and %d; the bound is %d",
						seed, w.now, at, promised, watermark, c.bound)
				}
				promised = watermark
				w.probe()
			}
		}
		if c.doubted {
			t.Errorf("seed %d: a quiet network raised doubt", seed)
		}
	}
}

func TestABoundThatTheProbesCannotVouchForIsAWarning(t *testing.T) {
	w := &world{now: 1e9, out: 50e3, back: 50e3, random: rand.New(rand.NewPCG(1, 1))}
	c := w.begin()
	w.out, w.back = 20*time.Millisecond, 20*time.Millisecond
	for range 200 {
		w.probe()
		w.tell(t, c, nil)
	}
	var done wire.Done
	w.tell(t, c, &done)
	if !slices.Contains(done.Warnings, doubtWarning) {
		t.Errorf("the warnings are %q", done.Warnings)
	}
}

func TestEventsStayInOrderWhenAClockJumps(t *testing.T) {
	w := &world{now: 1e9, out: 50e3, back: 50e3, random: rand.New(rand.NewPCG(1, 1))}
	c := w.begin()
	w.ahead += int64(time.Second)
	_, promised := w.tell(t, c, nil)
	w.probe()
	if at, _ := w.tell(t, c, nil); at < promised || !c.doubted {
		t.Errorf("an event is dated %d after a watermark of %d; doubted: %t", at, promised, c.doubted)
	}
	w.now += int64(2 * time.Second)
	w.probe()
	if at, _ := w.tell(t, c, nil); max(at-w.now, w.now-at) > c.bound {
		t.Errorf("afterwards, an event at %d is dated %d", w.now, at)
	}
}
