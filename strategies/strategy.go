package strategies

import (
	"context"
	"strconv"
	"time"
)

// Server is a kind of server. Its value is also the name of the flag that
// gives the user's own.
type Server string

// The servers that a strategy can ask for.
const (
	NoServer  Server = ""
	Redis     Server = "redis"
	Redlock   Server = "redlock" // independent Redis servers: five, unless the user gives others
	MySQL     Server = "mysql"
	Postgres  Server = "postgres"
	ZooKeeper Server = "zookeeper"
	Etcd      Server = "etcd"
)

// A Strategy describes a lock and opens clients of it. Only Name and Open are
// required. It never starts or finds a server.
type Strategy struct {
	// Name is what --strategy takes.
	Name string
	// Summary is one line for `lockbench list`.
	Summary string
	// Explanation is what `lockbench explain` prints.
	Explanation Explanation

	// Needs is the server whose address arrives in Env.Servers.
	Needs Server
	// NeedsRealRedis rules out the embedded stand-in.
	NeedsRealRedis bool

	// Reentrant, Renewed and Fenced are claims that locktest checks. No verdict
	// depends on them.
	Reentrant, Renewed, Fenced bool
	// Polls tells the report that waiters pause by Env.Retry between tries.
	Polls bool

	// Permits, if set, makes the lock a semaphore, and returns how many owners
	// may hold it at once. That may be Env.Permits or a number of its own.
	Permits func(env Env) int
	// Shared makes it a read-write lock, which heeds Request.Shared. A lock
	// cannot have both Permits and Shared.
	Shared bool

	// Prepare, if set, runs once before each trial, in one process: the place
	// to create a table.
	Prepare func(ctx context.Context, env Env) error
	// Open runs once in each worker process. It returns with connections made
	// and scripts loaded, so that none of that is timed. The Locker outlives ctx.
	Open func(ctx context.Context, env Env) (Locker, error)
	// Connections, if set, is the most connections that one process opens to
	// each server. The default is Env.Connections.
	Connections func(env Env) int
}

// An Explanation is a strategy's page in `lockbench explain`.
type Explanation struct {
	// Mechanism says how it works.
	Mechanism string
	// Commands lists what it sends, one step to a line.
	Commands []string
	// Breaks says what defeats it, and Instead what to use then.
	Breaks, Instead string
	// Show is a lockbench command that demonstrates it.
	Show string
}

// Env is what one process needs to open a lock.
type Env struct {
	// Servers has one address for each server under [Redlock], none under
	// [NoServer], and otherwise one. Redis addresses are URLs.
	Servers []string
	// TLSCA holds the PEM certificates of --tls-ca.
	TLSCA []byte
	// Namespace is unique to the trial, starts with "lockbench", and has only
	// lower-case letters, digits and underscores.
	Namespace string
	// Items is the number of locks; see [Env.Key].
	Items int
	// TTL is the lease asked for.
	TTL time.Duration
	// Permits is how many holders a semaphore is asked to admit.
	Permits int
	// Retry is the pause between tries, for locks that poll.
	Retry Retry
	// Pool limits this process's pooled connections to each server.
	Pool int
	// Contenders is the most requests that this process has open at once.
	Contenders int
	// Pipeline asks for shared, pipelined Redis connections.
	Pipeline bool
	// Meter counts what the lock sends. It may be nil.
	Meter *Meter
}

// Key is the name of an item's lock, for items from 0 to Items-1.
func (e Env) Key(item int) string { return e.Namespace + ":lock:" + strconv.Itoa(item) }

// Connections is the size of pool worth opening: more than one connection for
// each contender would stay idle.
func (e Env) Connections() int { return max(1, min(e.Pool, e.Contenders)) }
