package workload

import (
	"context"
	"sync"
	"time"
)

// lookAgainEvery is how often a process asks the store on behalf of its waiters.
const lookAgainEvery = 20 * time.Millisecond

// PrecheckFlag lets buyers leave without the lock, waiters too, once anyone in
// this process has been told that their item is sold out.
func PrecheckFlag(seller Seller) Seller {
	return &precheck{seller: seller, shelves: map[int]*shelf{}}
}

// PrecheckStore is PrecheckFlag, except that every buyer asks the store first,
// and the store is asked again while any of them waits.
func PrecheckStore(seller Seller, store Store) Seller {
	return &precheck{seller: seller, store: store, shelves: map[int]*shelf{}}
}

type precheck struct {
	seller Seller
	store  Store

	mu      sync.Mutex
	shelves map[int]*shelf
}

// A shelf is what one process knows of one item.
type shelf struct {
	empty     context.Context // ends when the stock is gone
	markEmpty context.CancelFunc
	buyers    int
	watch     *time.Timer
}

func (p *precheck) Sell(ctx context.Context, a *Attempt) (Outcome, error) {
	shelf := p.enter(a.Item)
	defer p.leave(a.Item, shelf)
	if p.store != nil {
		p.look(a.Item, shelf)
	}
	if shelf.empty.Err() != nil {
		return SoldOut, nil
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(shelf.empty, cancel)()
	outcome, err := p.seller.Sell(ctx, a)
	if outcome == SoldOut || outcome == GaveUp && shelf.empty.Err() != nil {
		shelf.markEmpty()
		return SoldOut, err
	}
	return outcome, err
}

// look ignores errors: the purchase itself meets and reports them.
func (p *precheck) look(item int, shelf *shelf) {
	reading, err := p.store.Read(context.Background(), Order{Item: item})
	if err == nil && reading.Stock <= 0 {
		shelf.markEmpty()
	}
}

func (p *precheck) enter(item int) *shelf {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.shelves[item]
	if s == nil {
		s = &shelf{}
		s.empty, s.markEmpty = context.WithCancel(context.Background())
		p.shelves[item] = s
		if p.store != nil {
			s.watch = time.AfterFunc(lookAgainEvery, func() { p.lookAgain(item, s) })
		}
	}
	s.buyers++
	return s
}

func (p *precheck) lookAgain(item int, s *shelf) {
	p.look(item, s)
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.buyers > 0 && s.empty.Err() == nil {
		s.watch.Reset(lookAgainEvery)
	}
}

func (p *precheck) leave(item int, s *shelf) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.buyers--
	if s.buyers == 0 && s.empty.Err() == nil {
		if s.watch != nil {
			s.watch.Stop()
		}
		delete(p.shelves, item)
	}
}
