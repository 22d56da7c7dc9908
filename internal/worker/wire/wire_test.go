package wire

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/workload"
)

func sample() []byte {
	var stream bytes.Buffer
	batch := AppendEvent(nil, audit.Event{At: 5000, Value: 4000, Buyer: 7, Item: 1, Step: workload.Arrived})
	_ = NewConn(nil, &stream).Send(Report{Events: batch, Watermark: 6000})
	return stream.Bytes()
}

func TestEventsArriveOnTheCoordinatorsClock(t *testing.T) {
	conn := NewConn(bytes.NewReader(sample()), nil)
	var report Report
	if err := conn.Receive(&report); err != nil {
		t.Fatal(err)
	}
	events, err := DecodeEvents(nil, report.Events, 3, 1000)
	want := (audit.Event{At: 4000, Value: 3000, Buyer: 7, Item: 1, Worker: 3, Step: workload.Arrived})
	if err != nil || events[0] != want {
		t.Errorf("got %+v, %v", events, err)
	}
	err = conn.Receive(&report)
	if !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
}

func TestACutOrOversizedMessageIsNoCleanEnd(t *testing.T) {
	whole := sample()
	for _, stream := range []string{string(whole[:len(whole)-1]), string(whole[:2]), "GET / HTTP/1.1\r\n"} {
		err := NewConn(strings.NewReader(stream), nil).Receive(&Report{})
		if err == nil || errors.Is(err, io.EOF) {
			t.Errorf("%q: %v", stream, err)
		}
	}
}

func TestEveryBuyerBelongsToOneWorker(t *testing.T) {
	for clients := 1; clients < 20; clients++ {
		for procs := 1; procs < 7; procs++ {
			total := 0
			for first := range procs {
				total += Plan{Sale: Sale{Clients: clients}, First: first, Stride: procs}.Buyers()
			}
			if total != clients {
				t.Errorf("%d workers share %d buyers, not %d", procs, total, clients)
			}
		}
	}
}

func FuzzWhateverDecodesCanBeAudited(f *testing.F) {
	var batch []byte
	for step := range workload.Answered + 1 {
		batch = AppendEvent(batch, audit.Event{At: 2000 + int64(step), Step: step})
	}
	f.Add(batch)
	f.Fuzz(func(t *testing.T, batch []byte) {
		events, err := DecodeEvents(nil, batch, 3, 1000)
		if err != nil {
			return
		}
		a := audit.New(audit.Setup{Sale: Sale{Clients: 10, Items: 2}, Locked: true, Trace: true})
		for i, e := range events {
			e.At = int64(i + 1) // the merger's part
			a.Observe(e)
		}
		trial := a.Finish(audit.Ending{}).Trial
		if trial.Attempts > int64(len(events)) {
			t.Errorf("%d attempts from %d events", trial.Attempts, len(events))
		}
	})
}
