package workload

import (
	"context"
	"errors"

	"github.com/lockbench/lockbench/strategies"
)

var (
	// ErrFenceRefused means that the store turned a stale token away.
	ErrFenceRefused = errors.New("the store refused the fencing token")
	// ErrConflict means that an optimistic write found the stock changed.
	ErrConflict = errors.New("the stock changed since it was read")
	// ErrDataLost marks the error of a count that found some item Missing. The
	// counts come with it.
	ErrDataLost = errors.New("the store has lost data")
	// ErrNotWritten marks the error of a write that surely had no effect. After
	// any other error of a write there may be an order.
	ErrNotWritten = errors.New("not written")
)

// An Order is one attempt's claim on one unit.
type Order struct {
	// ID is unique to the attempt. It is also the lock's owner.
	ID   string
	Item int
	// Segment is the part of the item's stock, from 0, that the unit comes from.
	Segment int
	// Person, if above zero, may have one order only.
	Person int
	// Reads marks an attempt that only reads the stock, and buys nothing.
	Reads bool
	// Fence counts only when Fenced is set.
	Fence  int64
	Fenced bool
	// Lane, if set, asks the store to keep ID for a [Finder]. A lane's attempts
	// follow one another, and none follows an unclear write, so it is enough to
	// keep the last ID of each lane.
	Lane string
}

// A Reading is what a buyer learns before deciding to buy.
type Reading struct {
	Stock int64
	// HasOrder tells whether Order.Person has bought already.
	HasOrder bool
}

// Refusal is the outcome that this reading forces, if any.
func (r Reading) Refusal() (Outcome, bool) {
	switch {
	case r.HasOrder:
		return Limit, true
	case r.Stock <= 0:
		return SoldOut, true
	}
	return Sold, false
}

// A Store keeps stock and orders. Many goroutines call it at once. It never
// sends a write twice, and limits each call by a timeout of its own.
type Store interface {
	// Read returns the item's stock. With a fence, it accepts only a token above
	// the highest so far, and records it.
	Read(ctx context.Context, order Order) (Reading, error)
	// Write sets the stock and adds the order in one atomic step. It checks
	// nothing but the fence, which must be the one recorded last.
	Write(ctx context.Context, order Order, stock int64) error
	// Take checks and sells in one atomic step: Sold, SoldOut or Limit.
	Take(ctx context.Context, order Order) (Outcome, error)
	// TakeIfUnchanged reads, and unless the reading is a refusal calls work and
	// writes one less, or returns ErrConflict if another write came between. An
	// error from before the write is marked with ErrNotWritten.
	TakeIfUnchanged(ctx context.Context, order Order, work func(Reading)) (Outcome, error)
	Close() error
}

// A Decrementer is a [Store] that can sell on the one condition that a unit is
// left: Sold or SoldOut. It does not ask whether the person has an order.
type Decrementer interface {
	Decrement(ctx context.Context, order Order) (Outcome, error)
}

// A Ledger sets a store up before the sale and reads it afterwards.
type Ledger interface {
	// Fill gives every item its stock and no orders.
	Fill(ctx context.Context) error
	// Count returns one entry for each item. Missing stock is an error, [ErrDataLost].
	Count(ctx context.Context) ([]ItemCount, error)
	// Remove deletes what Fill and the sale stored.
	Remove(ctx context.Context) error
	Close() error
}

// A Finder is a [Ledger] that can settle writes which got no answer.
type Finder interface {
	// Find tells of each order, by its ID and Item, whether it is stored.
	Find(ctx context.Context, orders []Order) ([]bool, error)
}

// An ItemCount is what the store holds for one item.
type ItemCount struct {
	Stock, Orders int64
	// Duplicates are orders beyond one for each person.
	Duplicates int64
	// Missing means that the store has lost the item's stock or its orders.
	Missing bool
}

// StoreConfig is what a Store or a Ledger is opened with.
type StoreConfig struct {
	Address string
	TLSCA   []byte
	// Namespace starts the name of every key and table.
	Namespace string
	Items     int
	Stock     int64
	// Segments, above one, splits each item's Stock into so many parts. Each has
	// its own fence. Orders and counts stay those of the whole item.
	Segments int
	// UnitRows, above zero, gives each item so many rows in a SQL store, one for each unit
	// that can sell. UniqueOrders gives the orders' ids a unique key there.
	UnitRows     int
	UniqueOrders bool
	// Connections is the size of the pool. All of it is connected on opening.
	Connections int
	Pipeline    bool
	Meter       *strategies.Meter
}
