package worker

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload"
)

func TestRecordingAnAttemptAllocatesNothing(t *testing.T) {
	b := (&trial{Opening: new(catalog.Opening), journal: newJournal(wire.NewConn(nil, io.Discard))}).newBuyer(0)
	attempt := func() {
		for step := range workload.Answered + 1 {
			b.Saw(step, 1)
		}
	}
	for range 2 { // both buffers grow once
		for range 2000 {
			attempt()
		}
		b.trial.journal.flush(wire.Report{})
	}
	allocations := testing.AllocsPerRun(1000, attempt)
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestErrorTextsAreCountedInBoundedSpace(t *testing.T) {
	var tally errorTally
	for i := range 100 {
		tally.add(fmt.Errorf("read tcp 127.0.0.1:%d->127.0.0.1:6379: i/o timeout", 40000+i))
		tally.add(errors.New(fmt.Sprint("unique ", i)))
	}
	if len(tally.counts) != maxErrorTexts+1 || tally.counts["read tcp 127.0.0.1:6379: i/o timeout"] != 100 {
		t.Errorf("got %v", tally.counts)
	}
}
