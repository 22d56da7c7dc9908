package redislock

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"github.com/lockbench/lockbench/strategies"
)

// A rueidisCall follows one acquire through the library, which takes a single
// context for both the wait and the hold, and keeps refusals and errors to itself.
// That context has no deadline, and is cancelled only between tries, so that no
// grant is abandoned.
type rueidisCall struct {
	life context.Context
	end  context.CancelCauseFunc
	wait context.Context

	lease   time.Duration
	waiting func()

	// The library makes one try at a time, so these need no mutex.
	granted bool
	// disarm stops whatever is about to end life, and reports whether it was in time.
	disarm func() bool
}

type rueidisCallKey struct{}

// startRueidisCall takes a context that ends with the wait.
func startRueidisCall(wait context.Context, req strategies.Request, lease time.Duration) *rueidisCall {
	c := &rueidisCall{wait: wait, lease: lease, waiting: sync.OnceFunc(req.Waiting), disarm: nothingArmed}
	c.life, c.end = context.WithCancelCause(context.WithValue(context.WithoutCancel(wait), rueidisCallKey{}, c))
	return c
}

func nothingArmed() bool { return true }

var errLateAnswer = errors.New("rueidislock got no answer in time")

// try sends one of the call's tries.
func (c *rueidisCall) try(ctx context.Context, send func(context.Context) rueidis.RedisResult) rueidis.RedisResult {
	if !c.disarm() {
		// Too late for this call, but it has used up a wake-up. If the lock is free,
		// the library now takes it, gives it back and wakes the next waiter.
		<-c.life.Done()
		return send(context.WithoutCancel(ctx))
	}
	c.disarm = nothingArmed
	result := send(ctx)
	err := result.Error()
	reply, _ := rueidis.IsRedisErr(err)
	switch {
	case err == nil:
		// The library drops a grant that it sees too late, and would wait on unwatched.
		c.granted = true
		c.disarm = time.AfterFunc(c.lease, func() { c.end(errLateAnswer) }).Stop
	case rueidis.IsRedisNil(err):
		if c.wait.Err() == nil {
			c.waiting()
		}
		c.disarm = context.AfterFunc(c.wait, func() { c.end(whyOver(c.wait)) })
	case reply != nil && reply.IsNoScript(): // the script follows in full
	case ctx.Err() != nil:
		c.end(errLateAnswer)
	default:
		c.end(err)
	}
	return result
}

// An observedClient meters the library's commands, and shows each call its tries.
type observedClient struct {
	rueidis.Client
	meter *strategies.Meter
}

func (o observedClient) Do(ctx context.Context, cmd rueidis.Completed) rueidis.RedisResult {
	send := func(ctx context.Context) rueidis.RedisResult {
		o.meter.Sent(1)
		return o.Client.Do(ctx, cmd)
	}
	if call, ok := ctx.Value(rueidisCallKey{}).(*rueidisCall); ok && !call.granted {
		return call.try(ctx, send)
	}
	return send(ctx)
}
