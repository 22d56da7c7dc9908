package campaign

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/run/capacity"
	"github.com/lockbench/lockbench/internal/run/coordinator"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// The closed loops that give --target its ceilings. Each keeps one resource busy on its
// own, so the rate that it reaches is one over the time that a purchase needs of it.

const (
	// mostProcs and mostServiceInstances are the most that are started side by side.
	mostProcs            = 64
	mostServiceInstances = 8
	// crowd keeps a lock or a row busy, and mostClients bounds every closed loop.
	crowd       = 32
	mostClients = 256

	sameServers = "The servers in production are as fast, and as far away, as those that were measured."
)

func (s *sizer) modelDesign() {
	alone := s.measurePurchase()
	contended := s.measureContention()
	pooled := s.measurePool(alone)
	s.addCeiling(results.LimitThreads, float64(s.trial.Threads)/s.purchase.Seconds(), true)
	s.addProcessorCeilings(alone, contended, pooled)

	s.MostInstances = mostProcs
	s.TooMany = fmt.Sprintf("lockbench starts at most %d processes for --target", mostProcs)
	for procs := 2; procs <= mostProcs; procs++ {
		layout := capacity.Layout{Instances: procs, Segments: s.Segments, Rate: s.Target}
		if err := s.trialOf(layout).CheckLimits(); err != nil {
			s.MostInstances = procs - 1
			s.TooMany = fmt.Sprintf("with %d instances, %v", procs, err)
			break
		}
	}
	s.Assumptions = append(s.Assumptions, sameServers,
		"The servers accept the connections of every instance.",
		"Each instance has one processor core, and does no more work for a purchase than lockbench's worker does.")
}

// measureContention sends a crowd in several processes at one item. That also shows an
// unsafe design, which one instance under a gentle load might not.
func (s *sizer) measureContention() coordinator.Report {
	t := s.trial
	limit := ""
	items := capacity.Locks(t.Items, t.Segments, t.Skew)
	entry := t.Entry
	switch {
	case entry.Splits() && entry.HasLocker():
		limit = results.LimitLock
	case entry.Splits(), entry.RetriesConflicts:
		limit = results.LimitRow
	case servers.IsSQL(t.Store.Kind) && !entry.SparesRow:
		limit = results.LimitRow
		t.Hold = 0 // the work is done before the row is locked
	default:
		t.Hold = 0
	}
	t.Items = 1
	t.Segments = 1
	t.Skew = 0
	trial := s.closedLoop(t, max(2, t.Procs), max(crowd, 4*t.Permits))
	if limit != "" {
		s.addCeiling(limit, items*trial.AnswersPerSec, false)
	}
	return trial
}

// measurePool keeps one connection busy, over so many items that nobody waits for a lock.
func (s *sizer) measurePool(alone coordinator.Report) coordinator.Report {
	t := s.trial
	size := t.PoolFor(t.Store.Kind)
	if t.Lock != nil {
		size = min(size, t.PoolFor(t.Lock.Kind))
	}
	if t.Entry.AdmitsInRedis && t.Entry.SparesRow { // its buyers never wait for the database
		size = t.PoolFor(strategies.Redis)
	}
	t.Pool = 1
	t.Segments = 1
	t.Items = mostClients
	t.Skew = 0
	if t.Entry.SparesRow {
		t.Items = 1
	}
	// A connection is in use for at least the part of a purchase that is not the work.
	inUse := max(median(alone, results.LatencyAll)-median(alone, results.LatencyWork), time.Microsecond)
	t.Procs = 1
	t.Clients = min(2+2*int(s.purchase/inUse), mostClients/4)
	if t.Pipeline && !servers.IsSQL(t.Store.Kind) || t.CheckLimits() != nil {
		return alone // there is no pool, or too many connections beside it
	}
	trial := s.closedLoop(t, 1, t.Clients)
	perConnection := trial.AnswersPerSec
	if perConnection > 0.8*float64(t.Clients)/s.purchase.Seconds() { // too few clients to keep it busy
		perConnection = max(perConnection, 1/inUse.Seconds())
	}
	s.addCeiling(results.LimitPool, float64(size)*perConnection, true)
	return trial
}

// addProcessorCeilings takes the least processor time that a purchase cost in any loop,
// since an idle process spends some too.
func (s *sizer) addProcessorCeilings(loops ...coordinator.Report) {
	var perWorkerCore, perLocalCore, perServerCore float64
	for _, loop := range loops {
		perWorkerCore = max(perWorkerCore, loop.AnswersPerSec/orZero(loop.WorkerCPU))
		perLocalCore = max(perLocalCore, loop.AnswersPerSec/s.localCores(loop))
		perServerCore = max(perServerCore, loop.AnswersPerSec/orZero(loop.ServerCPU))
	}
	s.addCeiling(results.LimitCPU, perWorkerCore, true)
	s.MachinePerSec = float64(runtime.NumCPU()) * perLocalCore
	s.addServerCeiling(perServerCore)
}

// addServerCeiling gives each Redis node one core, which is all that it can use.
func (s *sizer) addServerCeiling(perCore float64) {
	cores := 0
	for _, server := range s.trial.Services() {
		if servers.IsRedis(server.Kind) {
			cores += server.Info.Nodes
		} else {
			cores += runtime.NumCPU()
		}
	}
	assumption := "The servers have " + display.Count(cores, "processor core") + " to themselves."
	if cores == 0 || math.IsInf(perCore, 1) {
		assumption = "The servers have processor time to spare, which lockbench could not measure."
	}
	s.addCeiling(results.LimitServer, float64(cores)*perCore, false)
	s.Assumptions = append(s.Assumptions, assumption)
}

// modelService can only look from outside: at what one instance serves when it is
// crowded, and at whether several serve as many times that.
func (s *sizer) modelService() {
	t := s.trial
	s.MostInstances = len(t.Shop.URLs)
	s.TooMany = "--url names only " + display.Count(len(t.Shop.URLs), "instance")
	if t.Shop.Starts() {
		s.MostInstances = mostServiceInstances
		s.TooMany = fmt.Sprintf("lockbench starts at most %d instances for --target", mostServiceInstances)
	}
	one := s.measureOneInstance()
	if s.err != nil {
		return
	}
	most := one
	instances := min(int(math.Ceil(s.Target/one))+1, s.MostInstances)
	if one < s.Target && instances > 1 {
		defer t.Shop.Resize(instances)()
		several := s.closedLoop(t, t.Procs, s.serviceCrowd())
		// Short of this share of what they could serve apart, the instances wait for each other.
		const scales = 0.75
		offered := float64(s.serviceCrowd()) / s.purchase.Seconds()
		most = max(one, several.AnswersPerSec)
		// Instances that wait for this machine's processors, or for lockbench, look just the same.
		couldScale := !several.MachineFull && !several.MachineBusy && !several.GeneratorLimited
		if couldScale && several.AnswersPerSec < scales*min(float64(instances)*one, offered, s.MachinePerSec) {
			s.addCeiling(s.sharedByInstances(), most, false)
		}
	}
	s.Assumptions = append(s.Assumptions, sameServers,
		"Each instance gets a machine of its own, and its even share of the buyers.",
		"Nothing else that the instances share, such as a lock, a row or a server, runs out. That was seen only up to "+
			display.Number(most)+" buyers a second.")
}

// serviceCrowd is enough clients for twice the target.
func (s *sizer) serviceCrowd() int {
	return min(4+int(2*s.Target*s.purchase.Seconds()), 4*mostClients)
}

func (s *sizer) measureOneInstance() (perSec float64) {
	t := s.trial
	defer t.Shop.Resize(1)()
	s.measurePurchase()
	before := t.Shop.CPU()
	clients := min(s.serviceCrowd(), mostClients)
	crowded := s.closedLoop(t, t.Procs, clients)
	perSec = crowded.AnswersPerSec
	instanceCores := (t.Shop.CPU() - before).Seconds() / float64(max(1, crowded.Attempts)) * perSec
	s.MachinePerSec = float64(runtime.NumCPU()) * perSec / (instanceCores + s.localCores(crowded))
	switch {
	case instanceCores > fullProcessors:
		s.addCeiling(results.LimitCPU, perSec, true)
	// lockbench took what the instance could have used
	case instanceCores > 0 && perSec > fullProcessors*s.MachinePerSec:
		s.addCeiling(results.LimitCPU, perSec/instanceCores, true)
	default:
		s.addCeiling(results.LimitThreads, perSec, true)
	}
	s.addServerCeiling(perSec / orZero(crowded.ServerCPU))
	return perSec
}

// sharedByInstances is a guess from the servers that the service names.
func (s *sizer) sharedByInstances() string {
	named := s.trial.Shop.Servers()
	notSQL := func(kind strategies.Server) bool { return !servers.IsSQL(kind) }
	if len(named) > 0 && !slices.ContainsFunc(named, notSQL) {
		return results.LimitRow
	}
	return results.LimitLock
}
