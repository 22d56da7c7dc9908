package tally

import (
	"time"

	"github.com/lockbench/lockbench/workload"
)

// A Reply is what one attempt was told.
type Reply struct {
	// Person numbers the buyer from 1. A person who clicks twice or retries has
	// several replies. Zero is a buyer whose orders cannot be told from those of others.
	Person  int64
	Item    int32
	Outcome workload.Outcome
	// Instance, from 1, is the one that was asked.
	Instance int
	// Sent and At are the times of the request and of the reply, from the sale's start.
	Sent, At time.Duration
	// HeldAt, unless zero, is when the buyer got past a step that may have taken a unit.
	HeldAt time.Duration
}

// Replies are what the buyers of a sale were told. The zero value has none.
type Replies struct {
	// Sold and Unknown count those outcomes of the buyers who have no Person.
	Sold, Unknown int64
	// Silent means that the service answers the same whatever happened. Each
	// answer is then added as SoldOut, and any of them may have led to an order.
	Silent bool
	// KeepAll keeps the time and the instance of every person's reply. Otherwise
	// only the first people have them, so that a long sale takes a byte a person.
	KeepAll bool
	// InOrder means that replies and operations are added in the order in which they really happened.
	InOrder bool

	heard    []heard      // by person
	receipts []receipt    // by person
	ran      []operations // by person
	items    map[int32]*itemReplies

	// mayOrder counts the named people's replies that can have led to an order,
	// repeated their second and later Sold replies, and cancels the confirmed cancels.
	mayOrder, repeated, cancels int64
	anyCancel                   bool
	soldAfterSoldOut            int64
	holds                       holds
}

// heard has a bit for each kind of reply that a person got.
type heard uint16

const (
	sold heard = 1 << iota
	soldAgain
	soldOut
	limit
	failed
	unknown
	// accepted is any answer of a silent service.
	accepted
	cancelled
	perhapsCancelled
	// left is a buyer who walked away, and holding one who may have taken a unit along.
	left
	holding
	// operated is a buyer who ran an operation, and mayReturn one who has sent a request of that or of a cancel.
	operated
	mayReturn
)

func (h heard) any(of heard) bool { return h&of != 0 }

func (h heard) mustHaveOrder() bool { return h.any(sold) && !h.any(cancelled|perhapsCancelled) }

func (h heard) mayHaveOrder() bool {
	return h.any(soldAgain|unknown|accepted) || h.any(sold) && !h.any(cancelled)
}

// gotNoWord is true of those who may have an order that no reply promised: a hold may count as one,
// and an operation may have placed it.
func (h heard) gotNoWord() bool {
	return !h.mayHaveOrder() && (h.any(left) || h.any(operated) && h.any(limit) && !h.any(sold))
}

// A receipt is the reply of a person that says most about their order.
type receipt struct {
	at       time.Duration
	item     int32
	instance uint16
}

type itemReplies struct {
	// promised counts the people who must have an order for the item.
	promised, unknown int64
	soldOut           bool
	soldOutAt         time.Duration
	// standing counts the people who were told sold, and have begun nothing that could give the unit back.
	standing, mostStanding int64
}

const (
	// mostPeople bounds the memory, whatever number a worker sends.
	mostPeople = 1 << 30
	// usualReceipts is how many people have a receipt without KeepAll.
	usualReceipts = 1 << 16
	// clearlyLater is beyond any error of a remote worker's clock.
	clearlyLater = 250 * time.Millisecond
)

// Add takes the next reply. An attempt that gave up was never sent, and one that
// only looked ordered nothing, so both are left out. It tells whether the reply
// only repeats the good news that its person has had.
func (r *Replies) Add(reply Reply) (repeated bool) {
	kind := kindOf[reply.Outcome]
	if kind == soldOut && r.Silent {
		kind = accepted
	}
	if kind == 0 {
		return false
	}
	item := r.item(reply.Item)
	if kind == left && reply.HeldAt > 0 {
		kind |= holding
	}
	before := r.record(reply, kind)
	r.holds.add(reply, kind, before)
	switch {
	case kind == sold && before.any(sold):
		r.heard[reply.Person] |= soldAgain
		r.repeated++
	case kind == sold:
		if !before.any(cancelled | perhapsCancelled) {
			item.promised++
		}
		if r.InOrder && !before.any(mayReturn) {
			item.standing++
			item.mostStanding = max(item.mostStanding, item.standing)
		}
		if item.soldOut && reply.Sent > item.soldOutAt+clearlyLater {
			r.soldAfterSoldOut++
		}
	case kind == unknown:
		item.unknown++
	case kind == soldOut && !item.soldOut:
		item.soldOut = true
		item.soldOutAt = reply.At
	}
	return before.any(kind & (sold | accepted))
}

var kindOf = [...]heard{
	workload.Sold: sold, workload.SoldOut: soldOut, workload.Limit: limit,
	workload.Failed: failed, workload.Unknown: unknown, workload.Abandoned: left,
}

// record notes a reply under its person, and returns what they had heard before.
func (r *Replies) record(reply Reply, kind heard) (before heard) {
	if reply.Person <= 0 || reply.Person > mostPeople {
		if kind == sold {
			r.Sold++
		} else if kind.any(unknown | accepted) {
			r.Unknown++
		}
		return 0
	}
	r.heard = reaching(r.heard, reply.Person)
	before = r.heard[reply.Person]
	r.heard[reply.Person] |= kind
	if kind.mayHaveOrder() {
		r.mayOrder++
	}
	if (r.KeepAll || reply.Person <= usualReceipts) && (kind == sold || !before.any(sold|unknown)) {
		r.receipts = reaching(r.receipts, reply.Person)
		r.receipts[reply.Person] = receipt{reply.At, reply.Item, uint16(reply.Instance)}
	}
	return before
}

// Cancel notes that a person gave an order back. A cancel that the service did not
// confirm may or may not have happened.
func (r *Replies) Cancel(person int64, item int32, confirmed bool) {
	if person <= 0 || person > mostPeople {
		return
	}
	r.heard = reaching(r.heard, person)
	before := r.heard[person]
	kind := perhapsCancelled
	if before.mustHaveOrder() {
		r.item(item).promised--
	}
	if confirmed {
		kind = cancelled
		if !before.any(cancelled) { // the same cancel sent twice gives back one order
			r.cancels++
		}
	}
	r.heard[person] |= kind
	r.anyCancel = true
}

func (r *Replies) item(id int32) *itemReplies {
	if r.items[id] == nil {
		if r.items == nil {
			r.items = map[int32]*itemReplies{}
		}
		r.items[id] = &itemReplies{}
	}
	return r.items[id]
}

// reaching grows a slice until it has the index.
func reaching[T any](s []T, index int64) []T {
	return append(s, make([]T, max(0, int(index)+1-len(s)))...)
}
