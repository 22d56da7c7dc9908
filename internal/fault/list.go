package fault

import (
	"time"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/strategies"
)

const longLease = 30 * time.Second

// All lists the faults in the order of the matrix's columns.
func All() []*Fault {
	return []*Fault{{
		Name: "slow", Reach: AnyBuyer,
		Summary: "the holder works for longer than its lease",
		steps:   "take:A dawdle watch:X:2 heal free:A",
		Explanation: strategies.Explanation{
			Mechanism: "Between its read and its write the holder keeps working, with its process running, as when " +
				"a payment call hangs.",
			Commands: []string{
				"the holder acquires and reads",
				"rivals from another process try, until one is admitted or two leases pass",
				"the holder writes and releases",
			},
			Breaks:  "Every lock whose lease is not renewed.",
			Instead: "Renew the lease (watchdog), or have the store check a fence (fenced).",
			Show:    "lockbench faults --fault slow --strategy lua,watchdog",
		},
	}, {
		Name: "pause", Reach: AnyBuyer, Pauses: true,
		Summary: "the holder's whole process stops, as in a long GC pause",
		steps:   "take:A queue pause:1 watch:X:2 heal await-queue free:A",
		Explanation: strategies.Explanation{
			Mechanism: "Between the holder's read and its write its process gets SIGSTOP, which stops any renewal " +
				"too. Three waiters are queued in that process.",
			Commands: []string{
				"the holder acquires and reads",
				"SIGSTOP",
				"rivals try, until one is admitted or two leases pass",
				"SIGCONT; if no rival got in, the three waiters have half a lease to take the lock",
				"the holder writes and releases",
			},
			Breaks:  "Every lock that expires, renewed or not: the holder wakes and writes as if nothing had happened.",
			Instead: "Have the store check a fence (fenced, handoff), or do without a lock (atomic).",
			Show:    "lockbench faults --fault pause --strategy watchdog,fenced",
		},
	}, {
		Name: "partition", Reach: Network,
		Summary: "the holder loses the lock's server, but not the store",
		steps:   "rehearse take:A cut:1 watch:X:2 heal free:A",
		Explanation: strategies.Explanation{
			Mechanism: "Between the holder's read and its write a proxy holds back all traffic between its process " +
				"and the lock's server. No connection is closed.",
			Commands: []string{
				"the holder acquires and reads",
				"the network is cut",
				"rivals try, until one is admitted or two leases pass",
				"the network heals; the holder writes and releases",
			},
			Breaks:  "Every lock that expires: renewals do not arrive.",
			Instead: "Have the store check a fence (fenced, handoff).",
			Show:    "lockbench faults --fault partition --strategy watchdog,fenced",
		},
	}, {
		Name: "crash", Reach: AnyBuyer, Kills: true,
		Summary: "the holder's process is killed",
		steps:   "take:A queue kill:1",
		Explanation: strategies.Explanation{
			Mechanism: "Between the holder's read and its write its process gets SIGKILL. Three waiters are queued " +
				"in that process.",
			Commands: []string{"the holder acquires and reads", "SIGKILL", "the other buyers arrive"},
			Breaks:   "A lock that never expires, and a queue that waits for each dead waiter in turn.",
			Instead:  "Give the lock a lease (setnx).",
			Show:     "lockbench faults --fault crash --strategy setnx-nottl,setnx",
		},
	}, {
		Name: "nested", Reach: Holder, MinLease: longLease,
		Summary: "the holder asks for its own lock again",
		steps:   "take:A reenter:A probe:X heal free:A",
		Explanation: strategies.Explanation{
			Mechanism: "Between its read and its write the holder tries the same lock once, as the same owner, as " +
				"when one locked function calls another.",
			Commands: []string{
				"the holder acquires and reads",
				"it acquires again and, if admitted, releases the inner hold",
				"a rival tries",
				"the holder writes and releases",
			},
			Breaks:  "A lock that refuses its own holder (stuck), or that the inner release frees (unsafe).",
			Instead: "Count each owner's holds (reentrant).",
			Show:    "lockbench faults --fault nested --strategy lua,reentrant",
		},
	}, {
		Name: "early-release", Reach: Holder,
		Summary: "the holder unlocks before its write is done",
		steps:   "take:A unlock:A probe:X heal free:A",
		Explanation: strategies.Explanation{
			Mechanism: "The holder releases between its read and its write, as when an unlock inside a transaction " +
				"runs before the commit.",
			Commands: []string{"the holder acquires, reads and releases", "a rival tries", "the holder writes"},
			Breaks:   "Every lock that the store knows nothing of.",
			Instead:  "Release after the commit, or have the store check a fence (fenced).",
			Show:     "lockbench faults --fault early-release --strategy lua,fenced",
		},
	}, {
		Name: "late-release", Reach: Release,
		Summary: "a release arrives after its lease has run out",
		steps:   "stall-release:first claim:X:2 heal await-release probe:Y free:X",
		Explanation: strategies.Explanation{
			Mechanism: "The holder finishes its purchase, and a proxy holds back the first request of its release.",
			Commands: []string{
				"the holder acquires, reads and writes; its release stalls",
				"a second holder gets in and reads, or two leases pass",
				"the stale release runs",
				"a rival tries",
				"the second holder writes and releases",
			},
			Breaks:  "A release that deletes the lock without asking whose it is.",
			Instead: "Check the owner (get-then-del, lua).",
			Show:    "lockbench faults --fault late-release --strategy setnx,get-then-del",
		},
	}, {
		Name: "split-release", Reach: Network,
		Summary: "a release stalls between its check and its delete",
		steps:   "stall-release:last claim:X:2 heal await-release probe:Y free:X",
		Explanation: strategies.Explanation{
			Mechanism: "A rehearsal counts the requests of a release. Then a proxy holds back the last request of " +
				"the holder's.",
			Commands: []string{
				"the holder acquires, reads and writes; its release stalls before its last command",
				"a second holder gets in and reads, or two leases pass",
				"that command runs",
				"a rival tries",
				"the second holder writes and releases",
			},
			Breaks:  "A release that checks the owner in one command and deletes in another.",
			Instead: "Check and delete in one script (lua).",
			Show:    "lockbench faults --fault split-release --strategy get-then-del,lua",
		},
	}, {
		Name: "lost-reply", Reach: Network,
		Summary: "the lock is granted, and the reply never arrives",
		steps:   "rehearse lose-reply",
		Explanation: strategies.Explanation{
			Mechanism: "A proxy discards the server's reply to an acquire and breaks that connection. Nothing is " +
				"resent or cleaned up beyond what the lock's own code does.",
			Commands: []string{"a buyer's acquire reaches the server", "the reply is lost", "the other buyers arrive"},
			Breaks:   "A lock that never expires, or that is renewed for a holder who does not know of it.",
			Instead:  "Set the lease in the same command that takes the lock (setnx).",
			Show:     "lockbench faults --fault lost-reply --strategy setnx-nottl,setnx",
		},
	}, {
		Name: "failover", Reach: Server, Breakage: servers.Failover, MinLease: longLease,
		Summary: "the lock's server dies and another takes over",
		steps:   "freeze-replica rehearse take:A failover probe:X free:A",
		Explanation: strategies.Explanation{
			Mechanism: "Between the holder's read and its write the lock's server is killed. For one Redis, " +
				"Sentinel promotes a replica that had not received the lock. For MySQL and PostgreSQL a replica is " +
				"promoted, and locks are never replicated. For redlock one node stays down. For ZooKeeper and etcd " +
				"the leader of three dies.",
			Commands: []string{
				"the holder acquires and reads",
				"the server is killed",
				"once there is service, a rival tries",
				"the holder writes and releases",
			},
			Breaks: "Every lock on one Redis, whose replication is asynchronous, and every lock that lives in a " +
				"SQL session.",
			Instead: "Ask a majority (redlock, zookeeper, etcd), or have the store check a fence (fenced).",
			Show:    "lockbench faults --fault failover --strategy watchdog,redlock",
		},
	}, {
		Name: "restart", Reach: Server, Breakage: servers.Restart, MinLease: longLease,
		Summary: "the lock's server restarts; Redis comes back empty",
		steps:   "freeze-replica rehearse bare-majority take:A restart probe:X free:A",
		Explanation: strategies.Explanation{
			Mechanism: "Between the holder's read and its write the lock's server is killed and started again. For " +
				"redlock the holder was kept from two nodes, and one of its three restarts.",
			Commands: []string{
				"the holder acquires and reads",
				"the server restarts",
				"once there is service, a rival tries",
				"the holder writes and releases",
			},
			Breaks:  "Every lock that lives only in the server's memory or in a session.",
			Instead: "Keep the lock on disk (zookeeper, etcd), or have the store check a fence (fenced).",
			Show:    "lockbench faults --fault restart --strategy redlock,fenced",
		},
	}}
}
