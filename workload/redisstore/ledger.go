package redisstore

import (
	"context"
	_ "embed"
	"slices"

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

// A ledger connects anew for each task, since the server may have failed over or restarted.
type ledger struct{ workload.StoreConfig }

// OpenLedger returns the ledger of the store that the same config opens. It is
// also a [workload.Finder].
func OpenLedger(ctx context.Context, config workload.StoreConfig) (workload.Ledger, error) {
	client, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	return ledger{config}, client.Close()
}

func (ledger) Close() error { return nil }

func (l ledger) Fill(ctx context.Context) error {
	return l.eachItem(ctx, func(pipe redis.Pipeliner, segments [][]string) {
		pipe.Unlink(ctx, slices.Concat(segments...)...)
		pipe.HSet(ctx, segments[0][ordersKey], filledField, 1)
		for segment, keys := range segments {
			pipe.Set(ctx, keys[stockKey], ledgers.Share(l.StoreConfig, segment), 0)
		}
	}, nil)
}

func (l ledger) Remove(ctx context.Context) error {
	return l.eachItem(ctx, func(pipe redis.Pipeliner, segments [][]string) {
		pipe.Unlink(ctx, slices.Concat(segments...)...)
	}, nil)
}

func (l ledger) Count(ctx context.Context) ([]workload.ItemCount, error) {
	counts := make([]workload.ItemCount, l.Items)
	err := l.eachItem(ctx, func(pipe redis.Pipeliner, segments [][]string) {
		named := []string{segments[0][ordersKey]}
		for _, keys := range segments {
			named = append(named, keys[stockKey])
		}
		pipe.Eval(ctx, countSource, named)
	}, func(item int, reply redis.Cmder) error {
		numbers, err := reply.(*redis.Cmd).Int64Slice()
		if err != nil {
			return err
		}
		counts[item] = workload.ItemCount{Missing: numbers[0] == 0, Orders: numbers[1], Duplicates: numbers[2]}
		for _, stock := range numbers[3:] {
			counts[item].Stock += stock
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return counts, ledgers.Loss(counts)
}

// Find knows only the last order of each lane, and none without a lane.
func (l ledger) Find(ctx context.Context, orders []workload.Order) ([]bool, error) {
	found := make([]bool, len(orders))
	return found, l.persist(ctx, func(client redis.UniversalClient) error {
		lastOfLanes := map[int]map[string]bool{}
		for i, order := range orders {
			if lastOfLanes[order.Item] == nil {
				ids := map[string]bool{}
				key := keysOf(l.Namespace, order.Item, 0)[ordersKey]
				fields := client.HScan(ctx, key, 0, laneField(workload.Order{Lane: "*"}), 1000).Iterator()
				for text := range fields.Vals(ctx) { // the lanes' names come too, and no ID is like one
					ids[text] = true
				}
				if err := fields.Err(); err != nil {
					return err
				}
				lastOfLanes[order.Item] = ids
			}
			found[i] = lastOfLanes[order.Item][order.ID]
		}
		return nil
	})
}

// eachItem queues commands for every item, given the keys of its segments, in pipelines of
// bounded size. If read is set, there is one command for each item, and read gets its reply, perhaps more than once.
func (l ledger) eachItem(
	ctx context.Context,
	queue func(redis.Pipeliner, [][]string),
	read func(item int, reply redis.Cmder) error,
) error {
	segments := make([][]string, ledgers.Segments(l.StoreConfig))
	step := max(1, stocksPerPipeline/len(segments))
	return l.persist(ctx, func(client redis.UniversalClient) error {
		for first := 0; first < l.Items; first += step {
			pipe := client.Pipeline()
			for item := first; item < min(first+step, l.Items); item++ {
				for segment := range segments {
					segments[segment] = keysOf(l.Namespace, item, segment)
				}
				queue(pipe, segments)
			}
			replies, err := pipe.Exec(ctx)
			for i := 0; i < len(replies) && read != nil && err == nil; i++ {
				err = read(first+i, replies[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// persist runs what is safe to repeat. Each try has a new client, which finds out again who is master of what.
func (l ledger) persist(ctx context.Context, use func(redis.UniversalClient) error) error {
	return ledgers.Persist(ctx, redisconn.MayPass, func() error {
		client, err := connect(ctx, l.StoreConfig)
		if err != nil {
			return err
		}
		defer client.Close()
		return use(client)
	})
}
