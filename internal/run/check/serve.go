package check

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/strategies"
)

// Serve makes this process an adapter for a Go lock, so that every lock is checked in the same way:
// in processes that can be paused and killed. It returns when its input ends.
func Serve(ctx context.Context, lock strategies.Strategy, namespace, ttl string) error {
	lease, err := time.ParseDuration(ttl)
	if err != nil {
		return err
	}
	a := &adapter{env: environment(lock.Needs, namespace, lease), output: os.Stdout}
	os.Stdout = os.Stderr // what the lock prints must not be taken for a reply
	list := os.Getenv(campaign.Variable(lock.Needs))
	if lock.Needs == strategies.Redlock {
		a.env.Servers = strings.Split(list, ",")
	} else if list != "" {
		a.env.Servers = []string{list}
	}
	if a.locker, err = lock.Open(ctx, a.env); err != nil {
		return err
	}
	a.sayReady(lock)
	requests := json.NewDecoder(os.Stdin)
	for requests.More() {
		var r request
		if err := requests.Decode(&r); err != nil {
			return err
		}
		// A request can be cancelled from the moment that it is read.
		ctx, cancel := context.WithCancel(ctx)
		a.cancels.Store(r.ID, cancel)
		go func() {
			a.answer(ctx, r)
			a.cancels.Delete(r.ID)
			cancel()
		}()
	}
	return nil
}

type request struct {
	ID, Acquire          int64
	Op, Key, Owner, Mode string
	WaitMs               int64 `json:"wait_ms"`
}

type line = map[string]any

type adapter struct {
	locker strategies.Locker
	env    strategies.Env
	output io.Writer
	// cancels has the context.CancelFunc of each open request, by its ID.
	// holds has the []strategies.Hold of each owner, who makes one request at a time.
	cancels, holds sync.Map
}

// say writes a line in one piece. If nobody reads, the input ends too.
func (a *adapter) say(l line) { _ = json.NewEncoder(a.output).Encode(l) }

// sayReady claims only what the lock claims. The rest is found out by trying.
func (a *adapter) sayReady(lock strategies.Strategy) {
	// The contract has every Locker end its wait when its context ends.
	ready := line{"ready": true, "protocol": 1, "cancel": true, "shared": lock.Shared}
	if lock.Permits != nil {
		ready["permits"] = lock.Permits(a.env)
	}
	if leaser, tells := a.locker.(strategies.Leaser); tells {
		ready["lease_ms"] = leaser.Lease().Milliseconds()
	}
	if lock.Renewed {
		ready["renewed"] = true
	}
	if lock.Reentrant {
		ready["reentrant"] = true
	}
	a.say(ready)
}

func (a *adapter) answer(ctx context.Context, r request) {
	reply := line{"id": r.ID}
	stored, _ := a.holds.Load(r.Owner)
	holds, _ := stored.([]strategies.Hold)
	var err error
	switch {
	case r.Op == "cancel":
		if cancel, open := a.cancels.Load(r.Acquire); open {
			cancel.(context.CancelFunc)()
		}
	case r.Op == "acquire":
		if !strings.Contains(r.Key, ":lock:") {
			r.Key = a.env.Key(a.env.Items - 1) // a lock may know only the keys that it has prepared
		}
		var hold strategies.Hold
		hold, err = a.locker.Acquire(ctx, strategies.Request{
			Key: r.Key, Owner: r.Owner, Shared: r.Mode == "shared", Wait: time.Duration(r.WaitMs) * time.Millisecond,
		})
		if err == nil {
			a.holds.Store(r.Owner, append(holds, hold))
		}
		if hold.Fenced {
			reply["fence"] = hold.Fence
		}
	case len(holds) == 0:
		err = strategies.ErrNotHeld
	default:
		a.holds.Store(r.Owner, holds[:len(holds)-1])
		err = holds[len(holds)-1].Release(ctx)
	}
	refused := errors.Is(err, strategies.ErrNotAcquired) || errors.Is(err, strategies.ErrNotHeld)
	if err == nil || refused || errors.Is(err, ctx.Err()) {
		reply["ok"] = err == nil
	} else {
		reply["error"] = err.Error()
	}
	a.say(reply)
}
