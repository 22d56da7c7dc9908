package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
)

const (
	// ownConnections are the coordinator's, for the ledger and for Prepare.
	ownConnections = 2
	// baseFiles covers standard streams, pollers, and the servers' pipes.
	baseFiles      = 40
	filesPerWorker = 6
)

// ampleConnections to one address can be opened quickly. Beyond half of its ports, Linux searches long for each.
const ampleConnections = 14_000

// sockets limits each worker's connections to a service, if this host has too few ports for them all.
func (t Trial) sockets() int {
	ports := 16_000
	if runtime.GOOS == "linux" {
		ports = 28_000
	}
	_, local := t.Launcher.(launch.Local)
	if !local || min(t.Clients, cmp.Or(t.Threads*t.Procs, t.Clients)) <= ports*t.Shop.Instances() {
		return 0
	}
	return ampleConnections * t.Shop.Instances() / t.Procs
}

// MostOpenRequests is how many an open loop may have open at a service, unless the user says.
// It is what one host's ports and each worker's files allow.
func MostOpenRequests(procs, instances int) int {
	return min(ampleConnections, procs*max(1, (process.FileLimit()-2*baseFiles)/instances))
}

// connections is how many one worker opens to each lock server and to the store.
func (t Trial) connections(plan wire.Plan) (lock, store int) {
	switch {
	case t.Shop != nil:
		return 0, plan.Env().Contenders * t.Shop.Instances()
	case t.Lock == nil:
	case t.Entry.Connections != nil:
		lock = t.Entry.Connections(plan.Env())
	default:
		lock = plan.Env().Connections()
	}
	return lock, plan.Store().Connections
}

// Connections is how many the trial opens to each of its servers.
func (t Trial) Connections() map[*servers.Service]int {
	needed := map[*servers.Service]int{}
	for _, plan := range t.deal(t.plan()) {
		lock, store := t.connections(plan)
		needed[t.Lock] += lock
		needed[t.Store] += store
	}
	delete(needed, nil)
	for service := range needed {
		needed[service] += ownConnections
	}
	return needed
}

// CheckLimits refuses a trial that would run out of connections or descriptors.
func (t Trial) CheckLimits() error {
	needed := t.Connections()
	if _, local := t.Launcher.(launch.Local); local {
		if err := t.checkFiles(needed); err != nil {
			return err
		}
	}
	for _, service := range t.Services() {
		if needed[service] > service.Spare {
			return fmt.Errorf("%s needs %d connections to %s, which takes %d more (%s): lower --procs or --pool, "+
				"or raise that limit",
				t.Entry.Name, needed[service], service.Info.Product, service.Spare, service.SpareSetting)
		}
	}
	return nil
}

// CheckSense refuses a sale that the strategy cannot make.
func (t Trial) CheckSense() error {
	if t.Entry.Refuse == nil {
		return nil
	}
	return t.Entry.Refuse(t.plan())
}

// CheckRoom refuses a trial that could make the user's server evict keys.
func (t Trial) CheckRoom(ctx context.Context) error {
	// An item has three keys in the store, and a lock up to as many. A person with an
	// order, and a lane of orders' IDs, is a field.
	const keysOfEach, bytesOfField = 3, 80
	parts := t.Items * t.Segments
	connections := t.Connections()
	for _, server := range t.Services() {
		need := servers.Need{Connections: connections[server]}
		if server == t.Lock {
			need.Keys += keysOfEach * parts
		}
		if t.keepsStock(server) {
			need.Keys += keysOfEach * parts
			need.Bytes = bytesOfField * min(int64(t.Clients), t.InitialStock()*int64(t.Items))
		}
		if err := server.Fits(ctx, need); err != nil {
			return err
		}
	}
	return nil
}

func (t Trial) checkFiles(needed map[*servers.Service]int) error {
	lock, store := t.connections(t.deal(t.plan())[t.Procs-1])
	if t.Lock != nil {
		lock *= len(t.Lock.Addresses)
	}
	// The first worker may have one buyer more than the last.
	most := baseFiles + lock + store + 1

	own := baseFiles + filesPerWorker*t.Procs
	for service, n := range needed {
		if t.distance(service.Kind) > 0 || service == t.Lock && t.linkedWorkers() > 1 {
			own += 2 * n * len(service.Addresses)
		}
		switch service.Info.Origin {
		case results.OriginEmbedded:
			own += n * len(service.Addresses)
		case results.OriginPrivate:
			most = max(most, baseFiles+n)
		}
	}
	most = max(most, own)
	if most > process.FileLimit() {
		return fmt.Errorf("%s needs about %d open files in one process, and the limit is %d: "+
			"raise it with ulimit -n, or lower --pool, --procs or --clients",
			t.Entry.Name, most, process.FileLimit())
	}
	return nil
}
