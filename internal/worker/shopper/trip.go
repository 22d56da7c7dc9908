package shopper

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// A place is how far a visit has come.
type place struct {
	visit *httpshop.Visit
	// next is the step to come, unless the result has Ended.
	next   int
	result httpshop.Result
}

// A trip is one click's way through the flow. It is all that a pausing buyer is: they have no goroutine.
type trip struct {
	*Seller
	place
	person   *person
	attempt  *workload.Attempt
	instance int
	// thought means that the pause before the next step is over.
	thought bool
	// connected means that it has used a connection since the sale began.
	connected  bool
	operations errgroup.Group
}

// goOn runs to the end of the purchase, or to its next pause.
func (t *trip) goOn(ctx context.Context) (workload.Outcome, error) {
	for !t.result.Ended {
		// A buyer who has set out goes on when the sale ends, or a cart that holds a unit would count as leaked.
		if t.next > 0 || t.race > 0 || t.thought {
			ctx = context.Background()
		}
		pause := t.steps[t.next].Pause
		if pause.Max > 0 && !t.thought {
			t.thought = true
			t.attempt.Pause = t.timeToThink(pause)
			t.attempt.Resume = t.goOn
			t.hangUp()
			return workload.GaveUp, nil
		}
		from := t.next
		t.routedStep(ctx)
		t.connected = true
		if from < t.race {
			t.noteLuck()
		}
		t.noteHold(from)
		t.operate(t.visit, from, t.next)
	}
	t.finish()
	return t.result.Outcome, t.result.Err
}

// noteHold tells the audit if the steps from one on have taken a unit, where buyers may walk away with it.
func (t *trip) noteHold(from int) {
	if from <= t.takes && t.takes < t.next {
		t.attempt.Saw(workload.Holding, 0)
	}
}

// timeToThink is the same for each click of a person, so that they stay together.
func (t *trip) timeToThink(pause httpshop.Pause) time.Duration {
	random := rand.New(rand.NewPCG(uint64(t.Seed)<<8+uint64(t.next), uint64(t.person.number)))
	return pause.Min + time.Duration(random.Int64N(int64(pause.Max-pause.Min)+1))
}

func (t *trip) step(ctx context.Context) {
	t.result = t.visit.Steps(ctx, t.instance, t.next, t.next+1)
	if t.result.Ended {
		return
	}
	if t.leaves(t.person, t.next) {
		t.result = httpshop.Result{Ended: true, Outcome: workload.Abandoned}
	}
	t.next++
	t.thought = false
}

// routedStep picks an instance as a load balancer would. Otherwise every buyer would soon be waiting for a paused
// instance, and nobody would contend for its lock. A person with a session stays unless the instance is down.
func (t *trip) routedStep(ctx context.Context) {
	board := t.board
	if board == nil || !board.Watched.Load() {
		t.step(ctx)
		return
	}
	if t.next == 0 || board.Instances[t.instance].Down.Load() {
		var up bool
		t.instance, up = board.LeastBusy(t.instance, len(t.Shop.URLs))
		if !up {
			_ = clock.Sleep(ctx, 20*time.Millisecond) // or refused buyers would spin, and starve the new instance
		}
	}
	instance := &board.Instances[t.instance]
	instance.Open.Add(1)
	t.step(ctx)
	instance.Open.Add(-1)
	if t.result.Ended && t.result.Outcome.IsAnswer() {
		instance.Answered.Add(1)
		board.FirstAnswer.CompareAndSwap(0, clock.Now())
	}
}

// hangUp closes a connection that nobody is about to use, since it may keep a worker from those who still wait.
func (t *trip) hangUp() {
	if t.connected && t.Duration == 0 && t.Ramp == 0 && t.AtOnce() == t.Buyers() {
		go t.client.Leave(t.instance)
	}
}

func (t *trip) finish() {
	if t.instance > 0 {
		t.attempt.Saw(workload.Routed, int64(t.instance)+1)
	}
	if t.result.Outcome == workload.Abandoned {
		t.attempt.Saw(workload.Untimed, 0)
	}
	if t.result.Outcome.IsAnswer() {
		t.hangUp()
	}
	err := t.result.Err
	if errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		t.outOfSockets.Store(true)
	}
	if t.shared != nil {
		t.attempt.Then = t.afterAnswer
	} else {
		t.visit.Free()
	}
}

// afterAnswer runs the operations that follow a sale, and waits for all of the trip's. They follow
// a person's last click, or a later one could buy again after a refund, and look like a second order.
func (t *trip) afterAnswer() error {
	p := t.person
	outcome := t.result.Outcome
	p.mu.Lock()
	p.answered++
	if outcome == workload.Sold || outcome == workload.SoldOut && t.Shop.AnyReply {
		p.bought = cmp.Or(p.bought, t)
	}
	last := p.answered == p.clicks
	bought := p.bought
	p.mu.Unlock()
	if last && bought != nil {
		t.instance = bought.instance
		t.operate(bought.visit, bought.next, len(t.steps))
	}
	return t.operations.Wait()
}

// operate starts the operations that the person is to run after the steps from one up to another.
func (t *trip) operate(visit *httpshop.Visit, from, to int) {
	for step := from; step < to; step++ {
		for i, operation := range t.shared {
			if t.runs(t.person, i, step) {
				t.start(visit.Clone(), i, operation.Name)
			}
		}
	}
}

func (t *trip) start(visit *httpshop.Visit, operation int, name string) {
	person := t.person.number
	instance := t.instance
	cancels := name == httpshop.CancelName && t.Shop.Cancels() && !t.Shop.AnyReply
	if !cancels {
		t.attempt.Saw(workload.Operated, person<<8|int64(operation))
	}
	// It can give no unit back during its first pause.
	begin := sync.OnceFunc(func() { t.attempt.Saw(workload.Operating, person) })
	visit.Watch = func(string) func(httpshop.Reply) {
		begin()
		return func(httpshop.Reply) {}
	}
	if t.shared[operation].Run != nil {
		begin()
	}
	t.operations.Go(func() error {
		result := visit.Operate(context.Background(), instance, name)
		switch {
		case cancels && !result.Ended:
			t.attempt.Saw(workload.Cancelled, person)
		case cancels && result.Outcome == workload.Unknown:
			t.attempt.Saw(workload.Cancelled, -person)
		}
		return result.Err
	})
}
