package servers

import (
	"cmp"
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn"
)

// Health is what a user's Redis tells of the harm that a run may do to it, or
// suffer from it. Of several servers it has the sum, or the worst.
type Health struct {
	// Evicted counts the keys, anybody's, that were evicted since the server started.
	Evicted int64
	// Short, if not empty, says that a run must stop for want of room.
	Short string
	// Untold, if not empty, says that room and evictions cannot be watched.
	Untold string
}

// A Need is what a trial may add to each server.
type Need struct {
	Keys int
	// Bytes is what the keys' values may grow by.
	Bytes       int64
	Connections int
}

const (
	megabyte = 1 << 20
	// keyBytes has a long name, a small value, an expiry, and tables that have just doubled.
	keyBytes = 200
	// connectionBytes is a client's two buffers.
	connectionBytes = 40 << 10
)

// A reading is what one server tells.
type reading struct {
	redisFacts
	used, limit int64
}

func (s *Service) read(ctx context.Context) (readings []reading, _ error) {
	for _, ask := range s.watched {
		info, err := ask(ctx)
		if err != nil && !conn.Is[redis.Error](err) {
			return nil, err
		}
		used := info.number("used_memory") - info.number("mem_not_counted_for_evict")
		readings = append(readings, reading{info, used, info.number("maxmemory")})
	}
	return readings, nil
}

// lacks tells whether a run may not take so many bytes more. The reserve lasts until the
// next reading, and leaves the server's owner some.
func (r reading) lacks(bytes int64) bool {
	reserve := min(max(r.limit/10, megabyte), 256*megabyte)
	return r.limit > 0 && r.used+bytes+reserve > r.limit
}

func (r reading) String() string {
	harm := "evict keys that are not lockbench's"
	policy := cmp.Or(r.redisFacts["maxmemory_policy"], "its policy is unknown")
	if policy == "noeviction" {
		harm = "refuse everyone's writes"
	}
	return fmt.Sprintf("Redis uses %.1f MB of its maxmemory of %.1f MB, and when that is full it will %s (%s); make "+
		"the sale smaller, raise maxmemory, or use another server", float64(r.used)/megabyte, float64(r.limit)/megabyte,
		harm, policy)
}

// Health costs one round trip to each of a user's Redis servers, and nothing otherwise.
func (s *Service) Health(ctx context.Context) (Health, error) {
	var health Health
	readings, err := s.read(ctx)
	for _, r := range readings {
		health.Evicted += r.number("evicted_keys")
		if r.lacks(0) {
			health.Short = "the server is running out of memory: " + r.String()
		}
		if r.used == 0 {
			health.Untold = "Redis does not answer INFO, so lockbench cannot check that the run fits in maxmemory, " +
				"or notice evictions; allow +info in the user's ACL"
		}
	}
	return health, err
}

// Fits refuses a trial that may fill a server. In a cluster each master must have
// room for all of it, since keys that share a hash tag go to one.
func (s *Service) Fits(ctx context.Context, need Need) error {
	bytes := int64(need.Keys)*keyBytes + need.Bytes + int64(need.Connections)*connectionBytes
	readings, err := s.read(ctx)
	for _, r := range readings {
		if r.lacks(bytes) {
			return fmt.Errorf("the run may not fit in memory: it can need %.1f MB, and %s", float64(bytes)/megabyte, r)
		}
	}
	return err
}
