package shopper

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// notPicked is what a draw gives the people outside a share.
const notPicked = -1

// sharedOperations are those that the sale runs. It writes --cancel into the worker's copy of the flow.
func sharedOperations(plan wire.Plan) (shared []httpshop.Operation) {
	operations := plan.Shop.AsFlow().Operations
	for i := range operations {
		operation := &operations[i]
		if operation.Name == httpshop.CancelName && plan.Shop.Cancels() && !plan.Shop.AnyReply {
			operation.Share = plan.Cancel
		}
		if operation.Share > 0 {
			shared = append(shared, *operation)
		}
	}
	return shared
}

func takingStep(steps []httpshop.Step) int {
	if !slices.ContainsFunc(steps, func(s httpshop.Step) bool { return s.Leave > 0 }) {
		return -1
	}
	return slices.IndexFunc(steps, func(s httpshop.Step) bool {
		return (&httpshop.Flow{Steps: []httpshop.Step{s}}).Tells()
	})
}

func (s *Seller) leaves(p *person, step int) bool {
	share := s.steps[step].Leave
	if share == 0 {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return s.draw(p, step, share) != notPicked
}

// runs is true once for a person who is picked for an operation. Such people take turns at its points.
func (s *Seller) runs(p *person, operation, step int) bool {
	points := s.shared[operation].After
	if !slices.Contains(points, step) {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	lot := len(s.steps) + operation
	turn := s.draw(p, lot, s.shared[operation].Share)
	if turn == notPicked || points[turn%len(points)] != step {
		return false
	}
	p.drawn[lot] = notPicked
	return true
}

// draw decides once for all of a person's clicks. Each step and each operation has a lot of its own.
func (s *Seller) draw(p *person, lot int, share float64) int {
	if p.drawn == nil {
		p.drawn = map[int]int{}
	}
	if _, known := p.drawn[lot]; !known {
		p.drawn[lot] = pick(s.draws[lot].Add(1)-1, share, uint64(s.Seed)<<8+uint64(lot))
	}
	return p.drawn[lot]
}

// pick gives the number of those picked before the nth person, from 0, or notPicked. One is picked from each
// stretch of 1/share people: by chance, so that two shares do not fall on the same people, but of the
// first stretch the first, so that no share is too small to be tried.
func pick(nth int64, share float64, seed uint64) int {
	const million = 1_000_000
	parts := max(1, int64(math.Round(share*million)))
	startOf := func(stretch int64) int64 { return (stretch*million + parts - 1) / parts }
	stretch := nth * parts / million
	picked := startOf(stretch)
	if stretch > 0 {
		picked += rand.New(rand.NewPCG(seed, uint64(stretch))).Int64N(startOf(stretch+1) - picked)
	}
	if nth != picked {
		return notPicked
	}
	return int(stretch)
}
