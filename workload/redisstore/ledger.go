package redisstore

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/internal/ledgers"
)

const stocksPerPipeline = 1000

// The script is sent whole, since a server that has restarted knows none.
//
//go:embed count.lua
var countSource string

type ledger struct {
	workload.StoreConfig

	mu     sync.Mutex
	client redis.UniversalClient // nil after a failure
}

// OpenLedger returns the ledger of the store that the same config opens. It is
// also a [workload.Finder].
func OpenLedger(ctx context.Context, config workload.StoreConfig) (workload.Ledger, error) {
	client, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	return &ledger{StoreConfig: config, client: client}, nil
}

func (l *ledger) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client == nil {
		return nil
	}
	return l.client.Close()
}

func (l *ledger) Fill(ctx context.Context) error {
	return l.eachItem(ctx, func(pipe redis.Pipeliner, segments [][]string) {
		pipe.Unlink(ctx, slices.Concat(segments...)...)
		pipe.HSet(ctx, segments[0][ordersKey], filledField, 1)
		for segment, keys := range segments {
			pipe.Set(ctx, keys[stockKey], ledgers.Share(l.StoreConfig, segment), 0)
		}
	}, nil)
}

func (l *ledger) Remove(ctx context.Context) error {
	return l.eachItem(ctx, func(pipe redis.Pipeliner, segments [][]string) {
		pipe.Unlink(ctx, slices.Concat(segments...)...)
	}, nil)
}

func (l *ledger) Count(ctx context.Context) (counts []workload.ItemCount, _ error) {
	err := l.eachItem(ctx, func(pipe redis.Pipeliner, segments [][]string) {
		named := []string{segments[0][ordersKey]}
		for _, keys := range segments {
			named = append(named, keys[stockKey])
		}
		pipe.Eval(ctx, countSource, named)
	}, func(reply redis.Cmder) error {
		numbers, err := reply.(*redis.Cmd).Int64Slice()
		if err != nil {
			return err
		}
		count := workload.ItemCount{Missing: numbers[0] == 0, Orders: numbers[1], Duplicates: numbers[2]}
		for _, stock := range numbers[3:] {
			count.Stock += stock
		}
		counts = append(counts, count)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return counts, ledgers.Loss(counts)
}

// Find knows only the last order of each lane, and none without a lane.
func (l *ledger) Find(ctx context.Context, orders []workload.Order) (found []bool, err error) {
	lastOfLanes := map[int]map[string]bool{}
	for _, order := range orders {
		if lastOfLanes[order.Item] == nil {
			if lastOfLanes[order.Item], err = l.lastOfLanes(ctx, order.Item); err != nil {
				return nil, err
			}
		}
		found = append(found, lastOfLanes[order.Item][order.ID])
	}
	return found, nil
}

func (l *ledger) lastOfLanes(ctx context.Context, item int) (map[string]bool, error) {
	ids := map[string]bool{}
	for cursor := uint64(0); ; {
		replies, err := l.send(ctx, func(pipe redis.Pipeliner) {
			pipe.HScan(ctx, keysOf(l.Namespace, item, 0)[ordersKey], cursor,
				laneField(workload.Order{Lane: "*"}), 1000)
		})
		if err != nil {
			return nil, err
		}
		var fields []string
		fields, cursor = replies[0].(*redis.ScanCmd).Val()
		for field := range slices.Chunk(fields, 2) {
			ids[field[1]] = true
		}
		if cursor == 0 {
			return ids, nil
		}
	}
}

// eachItem queues commands for every item, given the keys of its segments, in pipelines of
// bounded size. It passes each reply to read, if that is set.
func (l *ledger) eachItem(
	ctx context.Context,
	queue func(redis.Pipeliner, [][]string),
	read func(redis.Cmder) error,
) error {
	segments := make([][]string, ledgers.Segments(l.StoreConfig))
	step := max(1, stocksPerPipeline/len(segments))
	for first := 0; first < l.Items; first += step {
		replies, err := l.send(ctx, func(pipe redis.Pipeliner) {
			for item := first; item < min(first+step, l.Items); item++ {
				for segment := range segments {
					segments[segment] = keysOf(l.Namespace, item, segment)
				}
				queue(pipe, segments)
			}
		})
		for i := 0; i < len(replies) && read != nil && err == nil; i++ {
			err = read(replies[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// send runs a pipeline that is safe to repeat. After a failure it starts with a new
// client, which finds out again who is master of what.
func (l *ledger) send(ctx context.Context, queue func(redis.Pipeliner)) (replies []redis.Cmder, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	err = ledgers.Persist(ctx, redisconn.MayPass, func() (err error) {
		if l.client == nil {
			if l.client, err = connect(ctx, l.StoreConfig); err != nil {
				return err
			}
		}
		pipe := l.client.Pipeline()
		queue(pipe)
		replies, err = pipe.Exec(ctx)
		if err != nil && !errors.Is(err, redis.ErrClosed) {
			_ = l.client.Close()
			l.client = nil
		}
		return err
	})
	return replies, err
}
