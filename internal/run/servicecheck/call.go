package servicecheck

import (
	"cmp"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// lookEvery is how often a recording is looked at while something is awaited.
const lookEvery = 5 * time.Millisecond

// A call is an action that is under way.
type call struct {
	buyer
	action
	sentAt int64
	// In a serial order each request waits for a turn, and its reply is passed on. Closing turns ends the call.
	turns   chan struct{}
	replied chan httpshop.Reply
	// The rest is set once done is closed.
	done       chan struct{}
	result     httpshop.Result
	answeredAt int64
	// exchanges leaves out those that were told to ask again, which last may be.
	exchanges []exchange
	last      exchange
}

// An exchange is one HTTP request, or a command.
type exchange struct {
	httpshop.Reply
	step              string
	sentAt, repliedAt int64
}

func isOperation(c *call) bool { return !c.buys() }

func (s *sale) start(b buyer, does action, takesTurns bool) *call {
	// An idle connection may occupy the worker that this call, or a count, is waiting for.
	s.client.Disconnect()
	c := &call{buyer: b, action: does, sentAt: clock.Now(), done: make(chan struct{})}
	if takesTurns {
		c.turns = make(chan struct{})
		c.replied = make(chan httpshop.Reply, 1)
	}
	c.visit = b.visit.Clone()
	c.visit.Watch = c.watch
	go func() {
		defer close(c.done)
		defer s.client.Disconnect()
		c.result = s.perform(c)
		c.answeredAt = clock.Now()
	}()
	return c
}

func (s *sale) perform(c *call) httpshop.Result {
	switch {
	case c.buys():
		return c.visit.Steps(s.ctx, c.instance, c.point, len(s.StepNames()))
	case !c.isCommand():
		return c.visit.Operate(s.ctx, c.instance, c.name)
	}
	done := c.watch(c.name)
	if err := s.site.RunJob(s.ctx, c.instance, c.operation.Run, c.visit); err != nil {
		done(httpshop.Reply{Meaning: "failed"})
		return httpshop.Result{Ended: true, Outcome: workload.Unknown, Step: c.name, Err: err}
	}
	done(httpshop.Reply{Meaning: "done"})
	return httpshop.Result{}
}

func (c *call) watch(step string) func(httpshop.Reply) {
	if c.turns != nil {
		if _, goesOn := <-c.turns; !goesOn {
			runtime.Goexit()
		}
	}
	sentAt := clock.Now()
	return func(reply httpshop.Reply) {
		c.last = exchange{reply, step, sentAt, clock.Now()}
		if reply.Meaning != "again" {
			c.exchanges = append(c.exchanges, c.last)
		}
		if c.turns != nil {
			c.replied <- reply
		}
	}
}

func (c *call) over() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// await waits for a call's result, and adds it to the sale's.
func (s *sale) await(c *call) httpshop.Result {
	<-c.done
	s.answered = append(s.answered, c)
	return c.result
}

// refused tells whether a call ended with a 4xx status or sold-out, or was told to ask again until it gave up.
func (c *call) refused() bool {
	return c.last.Meaning == "sold-out" || c.last.Meaning == "again" ||
		c.last.Meaning != "sold" && c.last.Status/100 == 4
}

// accepted has a call's exchanges without those of a step that was refused.
func (c *call) accepted() []exchange {
	return only(c.exchanges, func(e exchange) bool { return !c.refused() || e.step != c.last.step })
}

// fails tells whether a call ended in a server's error, in no answer, or in a failed command.
func (c *call) fails() bool {
	return c.result.Err != nil && (c.result.Status == 0 || c.result.Status >= http.StatusInternalServerError)
}

// describe says what somebody was told.
func (c *Check) describe(result httpshop.Result) string {
	switch {
	case result.Err != nil && result.Sample != "":
		return fmt.Sprintf("%v (%q)", result.Err, display.Clip(result.Sample, 120))
	case result.Err != nil:
		return result.Err.Error()
	}
	return "the answer was " + c.answer(result)
}

func (c *Check) answer(result httpshop.Result) string {
	switch {
	case result.Err != nil && result.Status == 0:
		return "none"
	case result.Err != nil:
		return fmt.Sprint("status ", result.Status)
	case !result.Ended:
		return "done"
	case c.AnyReply:
		return "accepted"
	}
	words := map[workload.Outcome]string{workload.SoldOut: "sold out", workload.Limit: "only one each"}
	return cmp.Or(words[result.Outcome], "sold")
}

// awaitQuiet returns once the service has sent nothing but noise for a while.
func (c *Check) awaitQuiet(recording *tape, quiet time.Duration) {
	seen := 0
	began := clock.Now()
	for idle := time.Duration(0); idle < quiet && clock.Sleep(c.ctx, lookEvery) == nil; idle += lookEvery {
		requests := recording.soFar()
		if slices.ContainsFunc(requests[seen:], (*request).matters) && clock.Since(began) < c.Patience.Disagreeing {
			idle = 0
		}
		seen = len(requests)
	}
}

// sleep ends early if the check does, which the next step finds out.
func (c *Check) sleep(length time.Duration) { _ = clock.Sleep(c.ctx, length) }
