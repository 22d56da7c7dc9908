package fault

import (
	"strconv"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/strategies"
)

// An Aim is what a kind of strike is aimed at.
type Aim int

// The aims.
const (
	AtHolder      Aim = iota // the process of the next holder
	AtHoldersLink            // that process's links to the lock's server
	AtLinks                  // everyone's links to it
	AtLockServer
	AtStore
	AtBuyers // nothing breaks: more buyers come
)

// A Kind is one kind of strike in --during.
type Kind struct {
	Name, Summary string
	Action        Action
	Aim           Aim
	// Story is that of its [Injection].
	Story string
	// Breakage applies when the aim is a server.
	Breakage servers.Breakage

	// Length is the default, or else so many Leases. With neither it takes no length.
	Length time.Duration
	Leases int
	// Lags means that the length is how far behind the replica is.
	Lags bool

	// Server and Instance are set in a copy, where --during names them. Instance counts from 1.
	Server   strategies.Server
	Instance int
}

// String is the kind as --during takes it.
func (k *Kind) String() (name string) {
	if k.Instance > 0 {
		name = "instance" + strconv.Itoa(k.Instance) + ":"
	}
	if k.Server != "" {
		name += string(k.Server) + ":"
	}
	return name + k.Name
}

// usualLag is how far behind a promoted replica is.
const usualLag = 200 * time.Millisecond

// Kinds lists the kinds of strike.
var Kinds = []*Kind{{
	Name: "pause", Action: Pause, Aim: AtHolder, Leases: 2,
	Summary: "the next holder's process is stopped, by default for two leases",
	Story:   "{process} was paused",
}, {
	Name: "partition", Action: Cut, Aim: AtHoldersLink, Leases: 2,
	Summary: "the next holder's process is cut off from the lock's server, and goes on working",
	Story:   "{process} was cut off from {server}",
}, {
	Name: "crash", Action: Kill, Aim: AtHolder, Length: time.Second,
	Summary: "the next holder's process is killed, and a new one starts after 1s",
	Story:   "{process} was killed",
}, {
	Name: "reset", Action: Reset, Aim: AtLinks,
	Summary: "every connection to the lock's server is broken",
	Story:   "every connection to {server} was broken",
}, {
	Name: "outage", Action: Cut, Aim: AtLinks, Length: time.Second,
	Summary: "the lock's server answers nobody, by default for 1s",
	Story:   "{server} answered nobody",
}, {
	Name: "failover", Action: Failover, Aim: AtLockServer, Breakage: servers.Failover, Lags: true,
	Summary: "the lock's server, or the Redis of reserve and queue, dies and another takes over",
}, {
	Name: "restart", Action: Restart, Aim: AtLockServer, Breakage: servers.Restart,
	Summary: "the lock's server is killed and started again",
}, {
	Name: "store-failover", Action: Failover, Aim: AtStore, Breakage: servers.Failover, Lags: true,
	Summary: "the server that keeps the stock dies, and a replica that is +LAG (200ms) behind is promoted; " +
		"with +0s a SQL replica has every commit",
}, {
	Name: "store-restart", Action: Restart, Aim: AtStore, Breakage: servers.Restart,
	Summary: "the server that keeps the stock is killed, and started again with what it had on disk",
}, {
	Name: "surge", Action: Mark, Aim: AtBuyers, Length: 2 * time.Second,
	Summary: "buyers arrive --surge times as fast, by default for 2s",
	Story:   "more buyers arrived",
}}

// IsSurge tells whether the kind only brings more buyers.
func (k *Kind) IsSurge() bool { return k.Aim == AtBuyers }

// Breaks tells whether the kind makes a process, a connection or a server fail.
func (k *Kind) Breaks() bool { return !k.IsSurge() }

// NeedsLinks tells whether a proxy must stand before the lock's server.
func (k *Kind) NeedsLinks() bool { return k.Aim == AtHoldersLink || k.Aim == AtLinks }

// Kills tells whether a worker dies of it.
func (k *Kind) Kills() bool { return k.Action.Effect == audit.Killed }

// Check tells, without running anything, why the kind cannot strike a strategy.
func (k *Kind) Check(entry catalog.Entry) error {
	switch {
	case k.Action.Effect == audit.Paused && !process.CanPause:
		return OutOfReach(process.ErrCannotPause.Error())
	case k.Aim == AtHolder || k.Aim == AtStore || k.IsSurge() || entry.Service || k.Server != "":
	case entry.Needs == strategies.NoServer:
		return NotApplicable(k.Name + " strikes the lock's server, and this strategy has none")
	}
	return nil
}
