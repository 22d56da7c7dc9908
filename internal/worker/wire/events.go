package wire

import (
	"encoding/binary"
	"errors"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/workload"
)

// Events have a fixed layout: gob's reflection would cost as much as the attempts.
const eventSize = 8 + 8 + 4 + 4 + 1

// AppendEvent adds an event to a batch. Its Worker is left to the receiver.
func AppendEvent(batch []byte, e audit.Event) []byte {
	batch = binary.LittleEndian.AppendUint64(batch, uint64(e.At))
	batch = binary.LittleEndian.AppendUint64(batch, uint64(e.Value))
	batch = binary.LittleEndian.AppendUint32(batch, uint32(e.Buyer))
	batch = binary.LittleEndian.AppendUint32(batch, uint32(e.Item))
	return append(batch, byte(e.Step))
}

var errBadEvents = errors.New("a malformed batch of events")

// DecodeEvents appends a batch's events, on the coordinator's clock. The worker's is offset ahead of that.
func DecodeEvents(events []audit.Event, batch []byte, worker int32, offset int64) ([]audit.Event, error) {
	if len(batch)%eventSize != 0 {
		return nil, errBadEvents
	}
	for ; len(batch) > 0; batch = batch[eventSize:] {
		e := audit.Event{
			At:     int64(binary.LittleEndian.Uint64(batch)) - offset,
			Value:  int64(binary.LittleEndian.Uint64(batch[8:])),
			Buyer:  int32(binary.LittleEndian.Uint32(batch[16:])),
			Item:   int32(binary.LittleEndian.Uint32(batch[20:])),
			Step:   workload.Step(batch[24]),
			Worker: worker,
		}
		if e.Step == workload.Arrived {
			e.Value -= offset
		}
		known := e.Step <= workload.Operating || e.Step == audit.StallBegan || e.Step == audit.StallEnded ||
			e.Step == audit.Numbered
		if !known || e.Buyer < 0 || e.Item < 0 ||
			e.Step == workload.Answered && (e.Value < 0 || e.Value > int64(workload.Abandoned)) {
			return nil, errBadEvents
		}
		events = append(events, e)
	}
	return events, nil
}
