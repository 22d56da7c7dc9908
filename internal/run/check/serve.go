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

	"github.com/lockbench/lockbench/strategies"
)

// Serve is an adapter for a Go lock, so that every lock is checked in the same way:
// in processes that can be paused and killed. It returns when its input ends.
func Serve(ctx context.Context, lock strategies.Strategy, namespace string, ttl time.Duration, input io.Reader, output io.Writer) error {
	env := environment(lock.Needs, namespace, ttl)
	if lock.Needs != strategies.NoServer {
		list := os.Getenv("LOCKBENCH_" + strings.ToUpper(string(lock.Needs)))
		if env.Servers = []string{list}; lock.Needs == strategies.Redlock {
			env.Servers = strings.Split(list, ",")
		}
	}
	locker, err := lock.Open(ctx, env)
	if err != nil {
		return err
	}
	a := &adapter{locker: locker, env: env, output: json.NewEncoder(output), holds: map[string][]strategies.Hold{}}
	a.say(readyLine(lock, locker, env))
	for requests := json.NewDecoder(input); ; {
		var r request
		if err := requests.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// A request can be cancelled from the moment that it is read.
		ctx, cancel := context.WithCancel(ctx)
		a.cancels.Store(r.ID, cancel)
		go func() {
			a.say(a.answer(ctx, r))
			a.cancels.Delete(r.ID)
			cancel()
		}()
	}
}

// readyLine claims only what the lock claims. The rest is found out by trying.
func readyLine(lock strategies.Strategy, locker strategies.Locker, env strategies.Env) map[string]any {
	// The contract has every Locker end its wait when its context ends.
	line := map[string]any{"ready": true, "protocol": 1, "cancel": true}
	if lock.Permits != nil {
		line["permits"] = lock.Permits(env)
	}
	if leaser, tells := locker.(strategies.Leaser); tells {
		line["lease_ms"] = leaser.Lease().Milliseconds()
	}
	for name, claimed := range map[string]bool{"renewed": lock.Renewed, "reentrant": lock.Reentrant, "shared": lock.Shared} {
		if claimed {
			line[name] = true
		}
	}
	return line
}

type request struct {
	ID, Acquire          int64
	Op, Key, Owner, Mode string
	WaitMs               int64 `json:"wait_ms"`
}

type adapter struct {
	locker strategies.Locker
	env    strategies.Env
	// cancels has the context.CancelFunc of each open request, by its ID.
	cancels sync.Map

	mu     sync.Mutex
	output *json.Encoder
	holds  map[string][]strategies.Hold
}

func (a *adapter) say(line map[string]any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	_ = a.output.Encode(line) // if nobody reads, the input ends too
}

func (a *adapter) answer(ctx context.Context, r request) map[string]any {
	reply := map[string]any{"id": r.ID}
	var err error
	switch r.Op {
	case "release":
		err = a.release(ctx, r.Owner)
	case "cancel":
		if cancel, open := a.cancels.Load(r.Acquire); open {
			cancel.(context.CancelFunc)()
		}
	default:
		err = a.acquire(ctx, r, reply)
	}
	if err == nil || errors.Is(err, strategies.ErrNotAcquired) || errors.Is(err, strategies.ErrNotHeld) || ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		reply["ok"] = err == nil
	} else {
		reply["error"] = err.Error()
	}
	return reply
}

func (a *adapter) acquire(ctx context.Context, r request, reply map[string]any) error {
	if !strings.Contains(r.Key, ":lock:") {
		r.Key = a.env.Key(a.env.Items - 1) // a lock may know only the keys that it has prepared
	}
	hold, err := a.locker.Acquire(ctx, strategies.Request{Key: r.Key, Owner: r.Owner, Shared: r.Mode == "shared", Wait: time.Duration(r.WaitMs) * time.Millisecond})
	if err != nil {
		return err
	}
	if hold.Fenced {
		reply["fence"] = hold.Fence
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.holds[r.Owner] = append(a.holds[r.Owner], hold)
	return nil
}

func (a *adapter) release(ctx context.Context, owner string) error {
	a.mu.Lock()
	holds := a.holds[owner]
	if len(holds) > 1 {
		a.holds[owner] = holds[:len(holds)-1]
	} else {
		delete(a.holds, owner)
	}
	a.mu.Unlock()
	if len(holds) == 0 {
		return strategies.ErrNotHeld
	}
	return holds[len(holds)-1].Release(ctx)
}
