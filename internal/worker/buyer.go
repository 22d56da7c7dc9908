package worker

import (
	"cmp"
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/workload"
)

// A buyer makes attempts, one at a time. Under a cap on threads it stands for one
// buyer after another.
type buyer struct {
	workload.Attempt
	trial *trial
	// stock is what its attempt has read, if it has.
	stock int64
	// round counts its attempts, where it is the same buyer in all.
	round uint64
	// number names its attempt in the history. That is the attempt's Buyer, unless the same
	// buyer may have another attempt open: it is then spareNumber, which is this thread's alone.
	number, spareNumber int
	// retrying marks an attempt that repeats one of the same buyer. answered, if set, hears of its outcome.
	retrying bool
	answered func(workload.Outcome)
}

func (t *trial) newBuyer(number int) *buyer {
	b := &buyer{trial: t, Attempt: workload.Attempt{Wait: t.Wait}}
	b.become(number)
	b.Saw = b.record
	if t.Aimed {
		b.At = b.haltIfAimedAt
	}
	return b
}

func (b *buyer) become(number int) {
	b.Buyer = number
	b.number = number
	if clicks := b.trial.Clicks; clicks > 1 {
		b.Person = number/clicks + 1
	}
}

func (b *buyer) record(step workload.Step, value int64) {
	if step == workload.Read {
		b.stock = value
	}
	b.trial.journal.record(b.number, b.Item, step, value)
}

// buy makes one attempt, timed from scheduled. After the sale has ended the
// attempt is still counted, as one that gave up.
func (b *buyer) buy(item int, scheduled int64) (workload.Outcome, error) {
	t := b.trial
	if b.Key == "" || b.Item != item {
		b.Item = item
		b.Key = t.env.Key(item)
	}
	number := t.attempts.Add(1)
	b.stock = math.MaxInt64
	b.round++
	b.ID = t.OrderID(number)
	b.Fence = 0
	b.Fenced = false
	b.Seed = (uint64(t.Seed)<<32^uint64(b.number))*goldenRatio + b.round
	if !b.Scripted && b.answered == nil { // an impatient crowd draws its own readers
		b.Reads = t.drawReader()
	}
	seller := t.Seller
	if b.Reads {
		seller = t.Reader
		b.record(workload.Looking, 0)
	}
	if t.KeepIDs {
		b.Lane = cmp.Or(b.Lane, b.ID)
		b.record(audit.Numbered, number)
	}
	b.record(workload.Arrived, scheduled)
	if b.retrying {
		b.record(workload.Retried, int64(b.Buyer))
	}
	outcome := workload.GaveUp
	var err error
	select {
	case <-t.waits.Done():
	default:
		outcome, err = seller.Sell(t.waits, &b.Attempt)
	}
	b.conclude(outcome, err)
	return outcome, err
}

// resume goes on with an attempt whose pause is over.
func (b *buyer) resume() {
	goOn := b.Resume
	b.Resume = nil
	b.record(workload.Resumed, int64(b.Pause))
	b.conclude(goOn(b.trial.waits))
}

// conclude ends an attempt, unless it only pauses.
func (b *buyer) conclude(outcome workload.Outcome, err error) {
	if b.Resume != nil {
		return
	}
	b.record(workload.Answered, int64(outcome))
	if b.answered != nil {
		b.answered(outcome)
	}
	if outcome == workload.Unknown {
		b.Lane = ""
	}
	b.trial.errors.add(err)
	if then := b.Then; then != nil {
		b.Then = nil
		b.trial.errors.add(then())
	}
}

// drawReader tells whether the next attempt only reads the stock. Multiples of the golden
// ratio fall so evenly that even a small rush has nearly the share that was asked for.
func (t *trial) drawReader() bool {
	if t.Readers == 0 {
		return false
	}
	draw := (t.draws.Add(1) + uint64(t.First)<<32 + uint64(t.Seed)) * goldenRatio
	return float64(draw>>11) < t.Readers*(1<<53)
}

// goldenRatio spreads neighbouring seeds out, since PCG takes its seed as it comes.
const goldenRatio = 0x9e3779b97f4a7c15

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
	if err == nil {
		return
	}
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
