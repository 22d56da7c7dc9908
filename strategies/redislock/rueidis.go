package redislock

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/strategies"
)

// Rueidis is the library github.com/redis/rueidis/rueidislock.
func Rueidis() strategies.Strategy {
	return strategies.Strategy{
		Name:    "rueidis",
		Summary: "the library rueidislock, which renews its lease and wakes waiters through client-side caching",
		Explanation: strategies.Explanation{
			Mechanism: "This is the Go library rueidislock, set up as its manual advises for one server. Every try " +
				"also reads the key, so Redis tells the process when the key changes, and that wakes one of its " +
				"waiters. The lease is renewed every half of --ttl. A process sends everything down one pipelined " +
				"connection, so --pool and --retry have no effect.",
			Commands: []string{
				"on connecting: CLIENT TRACKING ON OPTOUT NOLOOP",
				"acquire: EVALSHA of: SET key token NX PXAT deadline, GET key; again after an invalidation",
				"while held, every ttl/2: EVALSHA of: if GET key is token, PEXPIREAT key deadline",
				"release: EVALSHA of: if GET key is token, DEL key",
			},
			Breaks: "The lease expires if the holder's process is frozen (pause) or cut off from Redis (partition). " +
				"A holder cannot enter its own lock (nested). " +
				lostWithTheServer +
				" Under heavy contention, a race in the library can leave waiters asleep on a free lock, and they " +
				"have no timer to wake them.",
			Instead: "Use watchdog, whose waiters also wake when the lease ends. Use fenced if a holder whose lease " +
				"has expired must do no harm.",
			Show: "lockbench faults --strategy rueidis --fault slow,pause",
		},
		Needs:          strategies.Redis,
		NeedsRealRedis: true,
		Renewed:        true,
		Connections:    func(strategies.Env) int { return 1 },
		Prepare:        checkServerForRueidis,
		Open:           rehearsed(openRueidis),
	}
}

type rueidisLock struct {
	locker rueidislock.Locker
	lease  time.Duration
}

func openRueidis(_ context.Context, env strategies.Env) (strategies.Locker, error) {
	option, err := rueidisOption(env)
	if err != nil {
		return nil, err
	}
	lease := wholeMilliseconds(env.TTL)
	locker, err := rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption: option,
		ClientBuilder: func(option rueidis.ClientOption) (rueidis.Client, error) {
			client, err := rueidis.NewClient(option)
			return observedClient{client, env.Meter}, err
		},
		KeyValidity:    lease,
		KeyMajority:    1,
		NoLoopTracking: true,
		// This is the timeout of a try. After the default, 20 ms, a try on a busy host
		// fails on a free lock, and no invalidation follows to wake its caller.
		TryNextAfter: redisconn.Timeout,
	})
	return rueidisLock{locker, lease}, err
}

// checkServerForRueidis refuses a server whose own traits would be blamed on the lock.
func checkServerForRueidis(ctx context.Context, env strategies.Env) error {
	client, err := redisconn.Open(ctx, redisconn.Config{Address: env.Servers[0], TLSCA: env.TLSCA})
	if err != nil {
		return err
	}
	defer client.Close()
	masters, err := redisconn.Masters(ctx, client)
	for _, master := range masters {
		// Before this version NoLoopTracking misses wake-ups, by the library's own account.
		version := cmp.Or(redisconn.Hello(ctx, master)["version"], "older than 6")
		var major, minor, patch int
		_, _ = fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch)
		if slices.Compare([]int{major, minor, patch}, []int{7, 0, 5}) < 0 {
			return conn.NotAtHand("rueidis needs Redis 7.0.5 or later, and this is " + version)
		}
		if ahead := redisconn.ClockAhead(ctx, master); ahead.Abs() > env.TTL/4 {
			return clockError(ahead, env.TTL)
		}
	}
	return err
}

func clockError(ahead, lease time.Duration) error {
	side, effect := "ahead of", "early, and two could hold the lock at once"
	if ahead < 0 {
		side, effect = "behind", "late"
	}
	return conn.NotAtHand(
		fmt.Sprintf("the server's clock is %s %s this host's, and rueidis sets each expiry by its client's clock: a "+
			"lease of %s would end that much too %s; set the clocks right, or raise --ttl",
			ahead.Abs().Round(time.Millisecond), side, lease, effect),
	)
}

func rueidisOption(env strategies.Env) (rueidis.ClientOption, error) {
	target, err := redisconn.Parse(env.Servers[0], env.TLSCA)
	if err != nil {
		return rueidis.ClientOption{}, err
	}
	option := rueidis.ClientOption{
		InitAddress:       []string{target.Addr},
		Username:          target.Username,
		Password:          target.Password,
		SelectDB:          target.DB,
		TLSConfig:         target.TLSConfig,
		ForceSingleClient: target.Single(),
		DisableRetry:      true,
		ConnWriteTimeout:  redisconn.Timeout,
		ClientSetInfo:     rueidis.DisableClientSetInfo,
	}
	if !target.Single() {
		option.InitAddress = target.Nodes
		option.Sentinel = rueidis.SentinelOption{
			MasterSet: target.Master,
			Username:  target.SentinelUsername,
			Password:  target.SentinelPassword,
			TLSConfig: target.TLSConfig,
		}
	}
	option.DialCtxFn = func(ctx context.Context, address string, _ *net.Dialer, _ *tls.Config) (net.Conn, error) {
		return target.Dial(ctx, target.Network, address)
	}
	return option, nil
}

func (r rueidisLock) Lease() time.Duration { return r.lease }

func (r rueidisLock) Close() error {
	r.locker.Close()
	return nil
}

func (r rueidisLock) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	if err := ctx.Err(); err != nil {
		return strategies.Hold{}, err
	}
	take := r.locker.WithContext
	if req.Wait <= 0 {
		take = r.locker.TryWithContext
	}
	wait, cancel := context.WithTimeoutCause(ctx, req.Wait, errWaitOver)
	defer cancel()
	call := &rueidisCall{wait: wait, lease: r.lease, waiting: sync.OnceFunc(req.Waiting), disarm: nothingArmed}
	call.life, call.end = context.WithCancelCause(context.WithValue(context.WithoutCancel(ctx), rueidisCallKey{}, call))
	held, release, err := take(call.life, req.Key)
	inTime := call.disarm()
	if err == nil && !inTime {
		<-call.life.Done()
		release()
		err = errLateAnswer
	}
	if err != nil {
		call.end(err) // the first cause stands
		err = context.Cause(call.life)
		if errors.Is(err, rueidislock.ErrNotLocked) {
			err = strategies.ErrNotAcquired
		}
		return strategies.Hold{}, err
	}
	return holdUntil(func(context.Context) (bool, error) {
		defer call.end(nil)
		stillHeld := held.Err() == nil
		release()
		return stillHeld, nil
	}), nil
}

// A rueidisCall follows one acquire through the library, which takes a single
// context for both the wait and the hold, and keeps refusals and errors to itself.
// That context has no deadline, and is cancelled only between tries, so that no
// grant is abandoned.
type rueidisCall struct {
	life context.Context
	end  context.CancelCauseFunc
	// wait ends with the wait.
	wait context.Context

	lease   time.Duration
	waiting func()

	// The library makes one try at a time, so these need no mutex.
	granted bool
	// disarm stops whatever is about to end life, and reports whether it was in time.
	disarm func() bool
}

type rueidisCallKey struct{}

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
