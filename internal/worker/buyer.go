package worker

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/lockbench/lockbench/workload"
)

// A buyer makes attempts, one at a time.
type buyer struct {
	trial   *trial
	attempt workload.Attempt
}

func (t *trial) newBuyer(number int) *buyer {
	b := &buyer{trial: t, attempt: workload.Attempt{Buyer: number, Wait: t.plan.Wait}}
	if t.plan.Clicks > 1 {
		b.attempt.Person = number/t.plan.Clicks + 1
	}
	b.attempt.Saw = b.record
	return b
}

func (b *buyer) record(step workload.Step, value int64) {
	b.trial.journal.record(b.attempt.Buyer, b.attempt.Item, step, value)
}

// buy makes one attempt, timed from scheduled. After the sale has ended the
// attempt is still counted, as one that gave up.
func (b *buyer) buy(item int, scheduled int64) (workload.Outcome, error) {
	t, a := b.trial, &b.attempt
	if a.Key == "" || a.Item != item {
		a.Item, a.Key = item, t.env.Key(item)
	}
	a.ID, a.Fence, a.Fenced = t.newOwner(), 0, false
	b.record(workload.Arrived, scheduled)
	outcome := workload.GaveUp
	var err error
	select {
	case <-t.waits.Done():
	default:
		outcome, err = t.opened.Seller.Sell(t.waits, a)
	}
	b.record(workload.Answered, int64(outcome))
	if err != nil {
		t.errors.add(err)
	}
	return outcome, err
}

func (t *trial) newOwner() string {
	var buffer [32]byte
	return string(strconv.AppendInt(append(buffer[:0], t.ownerPrefix...), t.owners.Add(1), 10))
}

const (
	maxErrorTexts = 8
	maxErrorBytes = 300
)

// An errorTally counts errors by text, in bounded space.
type errorTally struct {
	mu     sync.Mutex
	counts map[string]int64
}

// sourceAddress would make the same network error differ on every connection.
var sourceAddress = regexp.MustCompile(`\S+:\d+->`)

func (e *errorTally) add(err error) {
	text := sourceAddress.ReplaceAllString(strings.ReplaceAll(err.Error(), "\n", "; "), "")
	text = strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "")
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.counts == nil {
		e.counts = map[string]int64{}
	}
	if e.counts[text] == 0 && len(e.counts) >= maxErrorTexts {
		text = "other errors"
	}
	e.counts[text]++
}
