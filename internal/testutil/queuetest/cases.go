// Package queuetest tests locks whose contenders queue on the server under a
// session, where the network fails: the cases that locktest leaves out.
package queuetest

import (
	"context"
	"io"
	"maps"
	"time"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
)

// shortLease is soon over behind a cut, and lasts through a stall of the machine.
const shortLease = 4 * time.Second

// With returns the cases that every such lock passes, and a lock's own.
func With(own map[string]func(servertest.Rig)) map[string]func(servertest.Rig) {
	cases := map[string]func(servertest.Rig){
		"waiters are served in order of arrival":                         arrivalOrder,
		"those who give up leave the queue":                              givingUp,
		"the shortest wait takes a free lock":                            shortestWait,
		"closing frees the lock at once":                                 closing,
		"the meter and a proxy count the same requests, amid heartbeats": counting,
		"no lost reply leaves an orphan":                                 lostReplies,
		"a waiter that fails after queueing blocks nobody behind it":     failedWaiter,
		"a holder whose session expired is told so, and gets a new one":  expiredHolder,
		"a waiter whose session expired queues again":                    expiredWaiter,
		"cancelling ends an acquire while the server is down":            serverDown,
	}
	maps.Copy(cases, own)
	return cases
}

func arrivalOrder(r servertest.Rig) {
	lockers := []strategies.Locker{r.Open(servertest.LongLease), r.Open(servertest.LongLease)}
	hold := r.Take(lockers[0])
	var results []func() (strategies.Hold, error)
	for i := range 6 {
		results = append(results, r.Queue(r.Context(), lockers[i%2]))
	}
	r.Must(hold.Release(r.Context()))
	for _, result := range results {
		r.Finish(result) // one served out of turn would keep the lock from this one
	}
}

func givingUp(r servertest.Rig) {
	locker := r.Open(servertest.LongLease)
	r.Take(locker)
	for _, wait := range []time.Duration{0, time.Nanosecond, 50 * time.Millisecond} {
		r.Refused(locker, wait)
		r.AwaitQueued(1)
	}
}

func shortestWait(r servertest.Rig) {
	_, err := r.Open(servertest.LongLease).Acquire(r.Context(), r.Request(time.Nanosecond))
	r.Must(err)
}

func closing(r servertest.Rig) {
	locker := r.Open(servertest.LongLease)
	r.Take(locker)
	r.Must(locker.(io.Closer).Close())
	r.AwaitQueued(0)
}

func counting(r servertest.Rig) {
	const lease = 12 * time.Second
	r.Env.Meter = new(strategies.Meter)
	locker, between := r.OpenBehindProxy(lease)
	recording := proxy.Record([]*proxy.Proxy{between})
	hold := r.Take(locker)
	time.Sleep(lease * 2 / 5) // a heartbeat is due at a third
	r.Must(hold.Release(r.Context()))
	metered, _ := r.Env.Meter.Totals()
	recorded := len(recording.Stop())
	if want := r.AcquireRequests + 1; int(metered) != want || recorded != want {
		r.Errorf("%d requests were metered and %d recorded, want %d of each", metered, recorded, want)
	}
}

func lostReplies(r servertest.Rig) {
	locker, between := r.OpenBehindProxy(servertest.LongLease)
	for n := 1; n <= r.AcquireRequests+1; n++ {
		reply := proxy.Arm([]*proxy.Proxy{between}, proxy.Aim{Skip: n - 1, AtReply: true})
		reply.Drop()
		if hold, err := locker.Acquire(r.Context(), r.Request(servertest.Patience)); err == nil {
			r.AwaitQueued(1)
			_ = hold.Release(r.Context()) // its reply may be the lost one
		}
		reply.Disarm()
		if reply.CaughtAt() == 0 {
			r.Fatalf("reply %d was not dropped", n)
		}
		r.AwaitQueued(0)
		r.Must(r.Take(locker).Release(r.Context()))
	}
}

// failedWaiter breaks a waiter's connection just as it gives up, so that the
// request that would have removed it is lost.
func failedWaiter(r servertest.Rig) {
	healthy := r.Open(servertest.LongLease)
	failing, between := r.OpenBehindProxy(servertest.LongLease)
	hold := r.Take(healthy)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	failed := r.Queue(ctx, failing)
	behind := r.Queue(r.Context(), healthy)

	request := proxy.Arm([]*proxy.Proxy{between}, proxy.Aim{})
	request.Drop()
	cancel()
	<-request.Caught()
	_, err := failed()
	r.Expect(err, context.Canceled)

	r.Must(hold.Release(r.Context()))
	r.Finish(behind)
	r.AwaitQueued(0)
}

func expiredHolder(r servertest.Rig) {
	locker, between := r.OpenBehindProxy(shortLease)
	hold := r.Take(locker)
	between.Cut()
	rival := r.Take(r.Open(servertest.LongLease))
	between.Heal()
	r.Expect(hold.Release(r.Context()), strategies.ErrNotHeld)
	r.AwaitQueued(1)
	r.Must(rival.Release(r.Context()))
	r.Take(locker)
}

// expiredWaiter wakes a waiter with nobody ahead of its old place, while
// someone who came later holds the lock.
func expiredWaiter(r servertest.Rig) {
	healthy := r.Open(servertest.LongLease)
	locker, between := r.OpenBehindProxy(shortLease)
	first := r.Take(healthy)
	expired := r.Queue(r.Context(), locker)
	between.Cut()
	r.AwaitQueued(1)
	r.Must(first.Release(r.Context()))
	second := r.Take(healthy)
	between.Heal()
	r.AwaitQueued(2)
	r.Must(second.Release(r.Context()))
	r.Finish(expired)
}

func serverDown(r servertest.Rig) {
	locker, between := r.OpenBehindProxy(servertest.LongLease)
	between.Close()
	ctx, cancel := context.WithTimeout(r.Context(), 100*time.Millisecond)
	defer cancel()
	// A request sent before the client saw the connection go may fail by itself.
	if _, err := locker.Acquire(ctx, r.Request(servertest.LongLease)); err == nil {
		r.Error("the lock was granted without a server")
	}
}
