package wire

import (
	"cmp"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// The values of Sale.Precheck, beside the empty one.
const (
	PrecheckStore = "store"
	PrecheckFlag  = "flag"
)

// A Sale reaches the workers and the audit alike.
type Sale = audit.Sale

// Drain is how long attempts may go on after a steady sale's window has closed.
// Without it some would always be cut off, and "unserved=0" could never hold.
const Drain = time.Second

// A Plan is all that one worker needs for one trial.
type Plan struct {
	Sale
	Namespace string
	TLSCA     []byte
	// Surges count from the end of the warm-up.
	Surges workload.Surges

	Strategy string
	// Command and Environment define a strategy from --exec; Shop, one from --url.
	Command     []string
	Environment map[string]string
	// Lease, if set, is the adapter's as it was measured.
	Lease *time.Duration
	Shop  *httpshop.Config
	// Board and BuyersTable are files that a service's local workers share.
	Board, BuyersTable string
	// Trace has a service's client keep its requests and their replies.
	Trace bool

	LockKind     strategies.Server
	LockServers  []string
	StoreKind    strategies.Server
	StoreAddress string

	// The buyers below Clients are dealt out in turn to Stride workers, and this one has the place
	// First. That sends one person's clicks through different processes, except at a service.
	First, Stride int
	// Sockets, if set, is the most connections that it can have open at once.
	Sockets int
	// Scripted is how many of a fault's buyers may be at work here at once.
	Scripted int
	// Aimed means that a strike may look for a holder here.
	Aimed bool

	// IDPrefix starts the ID of each attempt. KeepIDs has the store keep them, so that
	// a write with no answer can be looked up.
	IDPrefix string
	KeepIDs  bool
	// Mirror, if set, is the file in which the worker's history outlives it.
	Mirror string
}

// OrderID is the ID of the worker's attempt with that number.
func (p Plan) OrderID(number int64) string {
	var buffer [40]byte
	return string(strconv.AppendInt(append(buffer[:0], p.IDPrefix...), number, 10))
}

// dealtTogether is how many neighbouring buyers go to one worker. A person's clicks at a service
// leave one process back to back, or another process could buy the whole stock between them.
func (p Plan) dealtTogether() int {
	if p.Shop != nil {
		return max(1, p.Clicks)
	}
	return 1
}

// Pauses tells whether buyers stop to think between the steps of a flow.
func (p Plan) Pauses() bool { return p.Shop != nil && p.Shop.Thinking() > 0 }

// Number is that of the worker's nth buyer, from 0.
func (p Plan) Number(nth int) int {
	size := p.dealtTogether()
	return (p.First+nth/size*p.Stride)*size + nth%size
}

// Buyers is the number of this worker's buyers.
func (p Plan) Buyers() int {
	size := p.dealtTogether()
	whole := p.Clients / size
	buyers := max(0, (whole-p.First+p.Stride-1)/p.Stride) * size
	if whole%p.Stride == p.First {
		buyers += p.Clients % size
	}
	return buyers
}

// AtOnce is the most of them that are at work at once.
func (p Plan) AtOnce() int {
	buyers := p.Buyers()
	return min(buyers, cmp.Or(p.Threads, buyers), cmp.Or(p.Sockets, buyers))
}

// Env is the lock's view of the plan.
func (p Plan) Env() strategies.Env {
	return strategies.Env{
		Servers: p.LockServers, TLSCA: p.TLSCA, Namespace: p.Namespace, Items: p.Items,
		TTL: p.TTL, Permits: p.Permits, Retry: p.Retry, Pool: p.PoolFor(p.LockKind),
		Contenders: max(1, p.AtOnce(), p.Scripted), Pipeline: p.Pipeline,
	}
}

// Store is the store's view of the plan.
func (p Plan) Store() workload.StoreConfig {
	return workload.StoreConfig{
		Address: p.StoreAddress, TLSCA: p.TLSCA, Namespace: p.Namespace, Items: p.Items, Stock: p.InitialStock(),
		Connections: min(p.PoolFor(p.StoreKind), p.Env().Contenders), Pipeline: p.Pipeline,
	}
}

// Tickets is the Redis store that admits buyers under `reserve`.
func (p Plan) Tickets() workload.StoreConfig {
	tickets := p.Store()
	tickets.Address = p.LockServers[0]
	tickets.Connections = p.Env().Connections()
	return tickets
}

// AmpleStock is more than a steady sale can sell. It is for a service, which may have to create a row for each unit.
func (p Plan) AmpleStock() int64 {
	const mostOfOneWorker = 50_000 // a second
	const fits32Bits = 1e9
	perSecond := cmp.Or(2*p.Rate, float64(mostOfOneWorker*p.Procs))
	length := p.Warmup + p.Surges.Stretch(p.Duration)
	return int64(min(100+perSecond*length.Seconds()*float64(1+p.Retries), fits32Bits))
}
