// Package redisstore keeps the sale's stock and orders in Redis.
//
// An item has a stock key for each segment, and a hash that counts its orders in all
// and for each person, and names the last order of each lane. Counting, not listing,
// keeps the server's memory flat in a long sale.
package redisstore

import (
	"context"
	_ "embed"
	"errors"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/internal/ledgers"
)

var (
	//go:embed read.lua
	readSource string
	//go:embed write.lua
	writeSource string
	//go:embed take.lua
	takeSource string

	readScript  = redis.NewScript(readSource)
	writeScript = redis.NewScript(writeSource)
	takeScript  = redis.NewScript(takeSource)

	errStockGone = errors.New("the stock key is gone")
)

// The fields of the orders' hash, beside the persons' numbers. Only Fill sets
// filledField, so a hash without it was lost and made anew by a later order.
const (
	allField    = "all"
	filledField = "filled"
)

func laneField(order workload.Order) string { return "lane:" + order.Lane }

// An item's keys share a hash tag, so that a script may use them on a Cluster.
const (
	stockKey = iota
	ordersKey
	fenceKey
)

func keysOf(namespace string, item, segment int) []string {
	prefix := namespace + ":{" + strconv.Itoa(item) + "}:"
	suffix := ""
	if segment > 0 {
		suffix = ":" + strconv.Itoa(segment)
	}
	return []string{prefix + "stock" + suffix, prefix + "orders", prefix + "fence" + suffix}
}

// cachedStocks is how many stocks, the most popular items', have their keys built once.
const cachedStocks = 1024

type store struct {
	client      redis.UniversalClient
	namespace   string
	segments    int
	cached      [][]string
	connections int
}

// Open returns a connected store.
func Open(ctx context.Context, config workload.StoreConfig) (workload.Store, error) {
	client, err := connect(ctx, config, readScript, writeScript, takeScript)
	if err != nil {
		return nil, err
	}
	s := &store{client: client, namespace: config.Namespace, segments: ledgers.Segments(config)}
	for n := range min(config.Items*s.segments, cachedStocks) {
		s.cached = append(s.cached, keysOf(s.namespace, n/s.segments, n%s.segments))
	}
	if !config.Pipeline {
		masters, err := redisconn.Masters(ctx, client)
		if err != nil {
			return nil, errors.Join(err, client.Close())
		}
		s.connections = max(1, config.Connections) * max(1, min(len(masters), config.Items))
	}
	return s, nil
}

func connect(
	ctx context.Context,
	config workload.StoreConfig,
	scripts ...*redis.Script,
) (redis.UniversalClient, error) {
	return redisconn.Open(ctx, redisconn.Config{
		Address:     config.Address,
		TLSCA:       config.TLSCA,
		Connections: config.Connections,
		Pipeline:    config.Pipeline,
		Meter:       config.Meter,
	}, scripts...)
}

func (s *store) Close() error { return s.client.Close() }

// Connections is how many calls can be under way at once, or zero for any number.
func (s *store) Connections() int { return s.connections }

func (s *store) keys(order workload.Order) []string {
	if n := order.Item*s.segments + order.Segment; n < len(s.cached) {
		return s.cached[n]
	}
	return keysOf(s.namespace, order.Item, order.Segment)
}

func (s *store) Read(ctx context.Context, order workload.Order) (workload.Reading, error) {
	if !order.Fenced && order.Person == 0 {
		return readStock(s.client.Get(ctx, s.keys(order)[stockKey]))
	}
	reply := readScript.Run(ctx, s.client, s.keys(order), person(order), fence(order))
	if errors.Is(reply.Err(), redis.Nil) {
		return workload.Reading{}, workload.ErrFenceRefused
	}
	list, hasOrder := reply.Val().([]any)
	if hasOrder {
		reply.SetVal(list[0])
	}
	stock, err := reply.Int64()
	return workload.Reading{Stock: stock, HasOrder: hasOrder}, err
}

func readStock(get *redis.StringCmd) (workload.Reading, error) {
	stock, err := get.Int64()
	if errors.Is(err, redis.Nil) {
		err = errStockGone
	}
	return workload.Reading{Stock: stock}, err
}

func (s *store) Write(ctx context.Context, order workload.Order, stock int64) error {
	args := withLane(order, person(order), fence(order), stock)
	written, err := writeScript.Run(ctx, s.client, s.keys(order), args...).Bool()
	if err == nil && !written {
		return workload.ErrFenceRefused
	}
	return classify(err)
}

func (s *store) Take(ctx context.Context, order workload.Order) (workload.Outcome, error) {
	return s.take(ctx, order, "")
}

// Decrement implements [workload.Decrementer].
func (s *store) Decrement(ctx context.Context, order workload.Order) (workload.Outcome, error) {
	return s.take(ctx, order, "unchecked")
}

func (s *store) take(ctx context.Context, order workload.Order, personCheck string) (workload.Outcome, error) {
	args := withLane(order, person(order), personCheck)
	code, err := takeScript.Run(ctx, s.client, s.keys(order)[:fenceKey], args...).Int()
	return workload.Outcome(code), classify(err) // Sold, SoldOut or Limit
}

func (s *store) TakeIfUnchanged(
	ctx context.Context,
	order workload.Order,
	work func(workload.Reading),
) (workload.Outcome, error) {
	keys := s.keys(order)
	var outcome workload.Outcome
	sent := false
	err := s.client.Watch(ctx, func(tx *redis.Tx) error {
		reading, err := readStock(tx.Get(ctx, keys[stockKey]))
		if err == nil && order.Person > 0 {
			reading.HasOrder, err = tx.HExists(ctx, keys[ordersKey], person(order)).Result()
		}
		var refused bool
		outcome, refused = reading.Refusal()
		if refused || err != nil {
			return err
		}
		work(reading)
		sent = true
		_, err = tx.TxPipelined(ctx, func(multi redis.Pipeliner) error {
			multi.SetXX(ctx, keys[stockKey], reading.Stock-1, 0)
			multi.HIncrBy(ctx, keys[ordersKey], allField, 1)
			if order.Lane != "" {
				multi.HSet(ctx, keys[ordersKey], laneField(order), order.ID)
			}
			if order.Person > 0 {
				multi.HIncrBy(ctx, keys[ordersKey], person(order), 1)
			}
			return nil
		})
		return err
	}, keys[stockKey])
	switch {
	case errors.Is(err, redis.TxFailedErr):
		return outcome, workload.ErrConflict
	case err != nil && !sent:
		return outcome, ledgers.NotWritten(err)
	}
	return outcome, classify(err)
}

// classify marks the errors after which a write surely did not happen.
func classify(err error) error {
	if redisconn.WroteNothing(err) {
		return ledgers.NotWritten(err)
	}
	return err
}

// withLane adds what makes a script record the order's id, if it has a lane.
func withLane(order workload.Order, args ...any) []any {
	if order.Lane == "" {
		return args
	}
	return append(args, laneField(order), order.ID)
}

func person(order workload.Order) string {
	if order.Person == 0 {
		return ""
	}
	return strconv.Itoa(order.Person)
}

func fence(order workload.Order) string {
	if !order.Fenced {
		return ""
	}
	return strconv.FormatInt(order.Fence, 10)
}
