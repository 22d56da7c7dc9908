package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit/lockmodel"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// A lock is an item's, a segment's or a person's.
type lock struct {
	id int64
	// users counts the attempts that are at it, and waiting those without a hold yet.
	users, waiting int
	holders        []*attempt
	held           lockmodel.Holders
	lastEnd        int64
	staleRelease   *attempt
	// writes are the last few.
	writes []write
	idle   idleness
	// fence is the highest token so far, and fencedAt when it was granted.
	fence, fencedAt int64
	// freed means that the last hold ended in a release that reported success.
	freed bool
}

// ask moves an attempt to the lock that it names.
func (a *Auditor) ask(at *attempt, id int64) {
	a.endWait(at, false)
	a.leaveLock(at)
	if at.acquired != 0 {
		// Whatever refers to the attempt means its earlier hold.
		next := *at
		next.steps = nil
		next.counted = false
		if slices.Contains(a.traced, at) {
			a.traced = append(a.traced, &next)
		}
		at = &next
		a.open[at.buyer] = at
	}
	if a.locks[id] == nil {
		a.locks[id] = &lock{id: id}
	}
	at.lock = a.locks[id]
	at.acquired = 0
	at.ended = 0
	at.lock.users++
	a.beginWait(at)
}

// rememberedLocks bounds the named locks that are kept while nobody is at them.
const rememberedLocks = 1 << 14

func (a *Auditor) leaveLock(at *attempt) {
	at.lock.users--
	if at.lock.users == 0 && len(a.locks) > rememberedLocks && a.locks[at.lock.id] == at.lock {
		delete(a.locks, at.lock.id)
	}
}

// A rivalry is two holds that seemed to overlap when the later one began, among more holders than the lock allows.
// Whether they did is settled once both have ended, because with coarse or
// separate clocks a hand-over can look like an overlap.
type rivalry struct {
	earlier, later *attempt
	// culprit, if set, released a lock that was by then earlier's.
	culprit *attempt
}

// maxRivals keeps the audit linear under a lock that admits everyone. One rival
// beyond what the lock allows is enough to count a hold.
const maxRivals = 4

// joins adds an attempt's hold to others, and leaves takes it away.
func (at *attempt) joins(h lockmodel.Holders) lockmodel.Holders {
	h.Exclusive += at.morePermits
	return h.With(at.reads)
}

func (at *attempt) leaves(h lockmodel.Holders) lockmodel.Holders {
	own := at.joins(lockmodel.Holders{})
	h.Exclusive -= own.Exclusive
	h.Shared -= own.Shared
	return h
}

func (a *Auditor) beginHold(at *attempt, now int64) {
	it := at.lock
	at.acquired = now
	at.held = true
	at.beside = lockmodel.Holders{}
	a.figures.record(results.LatencyWait, at, now, now-at.scheduled)
	if len(it.holders) == 0 && at.started < it.lastEnd {
		a.figures.record(results.LatencyGap, at, now, now-it.lastEnd)
	}
	it.held = at.joins(it.held)
	if !a.Model.Allows(it.held) {
		a.noteRivals(at)
	}
	it.staleRelease = nil
	at.holderIndex = len(it.holders)
	it.holders = append(it.holders, at)
	a.struck.lastGrant = now
	it.freed = false
}

func (a *Auditor) noteRivals(at *attempt) {
	it := at.lock
	model := a.Model
	for _, holder := range it.holders {
		if len(at.rivalries) == model.Capacity()-1+maxRivals {
			return
		}
		if model.ReadWrite && holder.reads && at.reads {
			continue
		}
		r := rivalry{earlier: holder, later: at}
		stale := it.staleRelease
		if stale != nil && stale.ended <= holder.acquired && !a.outlived(holder, at.acquired) {
			r.culprit = stale
		}
		at.rivalries = append(at.rivalries, r)
	}
}

func (a *Auditor) endHold(at *attempt, now int64) {
	if !at.held {
		return
	}
	it := at.lock
	at.held = false
	at.ended = now
	it.lastEnd = now
	it.held = at.leaves(it.held)
	last := it.holders[len(it.holders)-1]
	it.holders[at.holderIndex] = last
	last.holderIndex = at.holderIndex
	it.holders = it.holders[:len(it.holders)-1]

	for _, r := range at.rivalries {
		if r.earlier.held {
			r.earlier.rivalries = append(r.earlier.rivalries, r)
		} else {
			a.settle(r)
		}
	}
	at.rivalries = nil

	length := time.Duration(now - at.acquired)
	if a.Expires && length > a.Lease && int(at.buyer) != a.Clients {
		a.struck.overstayed = length
	}
	a.figures.record(results.LatencyHold, at, now, now-at.acquired)
	a.updateIdleness(it)
}

func (a *Auditor) settle(r rivalry) {
	// Within one process the order of events is certain.
	certain := r.earlier.worker == r.later.worker
	margin := a.clockError(r.earlier) + a.clockError(r.later)
	model := a.Model
	if model.Capacity() > 1 && len(a.ClockErrors) > 0 {
		// The earlier holders must also have overlapped each other, whichever clocks they have.
		margin = 2 * int64(slices.Max(a.ClockErrors))
		certain = certain && margin == 0
	}
	beyondDoubt := r.earlier.ended-r.later.acquired > margin && r.later.ended-r.earlier.acquired > margin
	if r.later.counted || !certain && !beyondDoubt {
		return
	}
	r.later.beside = r.earlier.joins(r.later.beside)
	if model.Allows(r.later.joins(r.later.beside)) {
		return
	}
	r.later.counted = true
	a.overlaps++
	if !a.hasEnough(overlapKind) {
		a.record(overlapKind, r.later.acquired, r.story(model), r.culprit, r.earlier, r.later)
	}
}

func (r rivalry) story(model lockmodel.Model) string {
	first := r.earlier.name()
	second := r.later.name()
	held := brief(time.Duration(r.later.acquired - r.earlier.acquired))
	text := fmt.Sprintf("%s had held the lock for %s when %s also acquired it", first, held, second)
	if r.culprit != nil {
		text = fmt.Sprintf("%s's late release deleted %s's lock, so %s acquired the lock while %[2]s still held it",
			r.culprit.name(), first, second)
	}
	switch {
	case model.Permits > 1:
		text += fmt.Sprintf(", though all %d permits were taken", model.Permits)
	case r.earlier.reads && model.ReadWrite:
		text += " to write, though " + first + " was still reading"
	case r.later.reads && model.ReadWrite:
		text += " to read, though " + first + " was still writing"
	}
	return text
}

func (a *Auditor) clockError(at *attempt) int64 {
	if int(at.worker) >= len(a.ClockErrors) {
		return 0
	}
	return int64(a.ClockErrors[at.worker])
}

// outlived tells whether a hold's first lease had run out. The server starts the
// lease a little before the holder hears of it.
func (a *Auditor) outlived(at *attempt, now int64) bool {
	return a.Expires && time.Duration(now-at.acquired) > a.Lease*9/10
}

func (a *Auditor) released(at *attempt, e Event) {
	outlived := a.outlived(at, e.At)
	switch {
	case e.Value == workload.ReleasedLost && outlived:
		a.signs.outlivedLeases++
	case e.Value == workload.ReleasedLost:
		a.signs.vanishedLeases++
	case e.Value == workload.ReleasedOwn && len(at.lock.holders) > 0 && outlived:
		at.lock.staleRelease = at
	}
	if at.lock.lastEnd == at.ended && len(at.lock.holders) == 0 {
		at.lock.freed = e.Value == workload.ReleasedOwn
	}
}

type write struct {
	stock int64
	by    *attempt
}

// wrote looks for two writes of one value, which explain a lost update. The
// count of lost updates comes from the store alone.
func (a *Auditor) wrote(at *attempt, stock int64) {
	if a.hasEnough(lostUpdateKind) || at.lock.id >= storiedLocks {
		return
	}
	it := at.lock
	for _, earlier := range it.writes {
		if earlier.stock == stock {
			read := fmt.Sprint("a stock of ", stock+1)
			if a.Stock == 0 {
				read = "the same stock"
			}
			both := slices.SortedFunc(slices.Values([]*attempt{earlier.by, at}), byArrival)
			a.record(lostUpdateKind, a.now, both[0].name()+" and "+both[1].name()+" both read "+read, earlier.by, at)
			break
		}
	}
	it.writes = append(it.writes[max(0, len(it.writes)-3):], write{stock, at})
}

// storiedLocks bounds the memory spent on remembering writes.
const storiedLocks = 4096
