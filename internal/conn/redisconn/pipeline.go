package redisconn

import (
	"context"
	"errors"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	// lanes is how many batches are in flight at once. With one, the server
	// would idle while its replies are handed out; with more, it reads smaller ones.
	lanes = 2
	// maxBatch keeps a batch's replies within the socket's buffer while it is written.
	maxBatch        = 512
	batchBufferSize = 32 << 10
)

// A shared client sends single commands in batches. Whatever needs a connection
// to itself (WATCH, pub/sub, the caller's own pipelines) goes to the pool.
// go-redis's own AutoPipeline takes a third more processor time for each command,
// and ignores the callers' deadlines.
//
// The batcher cannot be a hook of the pool's client: go-redis runs hooks for
// handshakes and inside WATCH too, which must stay on their connection. So it
// hooks a second client, which only builds commands and never dials.
type shared struct {
	redis.Cmdable // front; being shallower, its methods win over the pool's
	pool
	front *redis.Client
}

type pool struct{ redis.UniversalClient }

func share(client redis.UniversalClient, connections int) redis.UniversalClient {
	front := redis.NewClient(&redis.Options{
		PoolSize: 1, PipelinePoolSize: -1,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
	front.AddHook(&batcher{client: client, lanes: make(chan struct{}, max(1, min(lanes, connections)))})
	return shared{Cmdable: front, pool: pool{client}, front: front}
}

func (s shared) Do(ctx context.Context, args ...any) *redis.Cmd     { return s.front.Do(ctx, args...) }
func (s shared) Process(ctx context.Context, cmd redis.Cmder) error { return s.front.Process(ctx, cmd) }
func (s shared) Pipeline() redis.Pipeliner                          { return s.pool.Pipeline() }
func (s shared) TxPipeline() redis.Pipeliner                        { return s.pool.TxPipeline() }

func (s shared) Pipelined(ctx context.Context, fill func(redis.Pipeliner) error) ([]redis.Cmder, error) {
	return s.pool.Pipelined(ctx, fill)
}

func (s shared) TxPipelined(ctx context.Context, fill func(redis.Pipeliner) error) ([]redis.Cmder, error) {
	return s.pool.TxPipelined(ctx, fill)
}

func (s shared) Close() error {
	_ = s.front.Close() // it has no connection, and fails only as the pool will
	return s.pool.Close()
}

// A batcher has no goroutine of its own. The caller who opens a batch waits for
// a lane while others join, and then sends it, once.
type batcher struct {
	client redis.UniversalClient
	lanes  chan struct{}

	mu   sync.Mutex
	open *batch
}

type batch struct {
	pipe redis.Pipeliner
	// deadline is the latest of its callers', so that none is cut short.
	deadline time.Time
	// unlimited is set if a caller has no deadline.
	unlimited bool
	done      chan struct{}
}

func (b *batcher) process(ctx context.Context, cmd redis.Cmder) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	joined, first := b.join(ctx, cmd)
	if first {
		b.send(joined)
	} else {
		<-joined.done
	}
	return cmd.Err()
}

func (b *batcher) join(ctx context.Context, cmd redis.Cmder) (joined *batch, first bool) {
	deadline, limited := ctx.Deadline()
	b.mu.Lock()
	defer b.mu.Unlock()
	first = b.open == nil || b.open.pipe.Len() == maxBatch
	if first {
		b.open = &batch{pipe: b.client.Pipeline(), done: make(chan struct{})}
	}
	_ = b.open.pipe.Process(ctx, cmd) // only queues it
	b.open.unlimited = b.open.unlimited || !limited
	if deadline.After(b.open.deadline) {
		b.open.deadline = deadline
	}
	return b.open, first
}

func (b *batcher) send(full *batch) {
	b.lanes <- struct{}{}
	runtime.Gosched() // callers whom the last batch woke are about to join
	b.mu.Lock()
	if b.open == full {
		b.open = nil
	}
	b.mu.Unlock()

	ctx := context.Background()
	if !full.unlimited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, full.deadline)
		defer cancel()
	}
	_, _ = full.pipe.Exec(ctx) // each command has its own error
	<-b.lanes
	close(full.done)
}

func (b *batcher) ProcessHook(redis.ProcessHook) redis.ProcessHook { return b.process }

func (*batcher) DialHook(redis.DialHook) redis.DialHook {
	return func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }
}

func (*batcher) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
