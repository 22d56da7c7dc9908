package wire

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/httpshop"
)

func TestEachBuyerGoesToOneWorkerAndAtAServiceWithTheirOtherClicks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := Plan{Sale: Sale{Clients: rapid.IntRange(1, 40).Draw(t, "clients"),
			Clicks: rapid.IntRange(1, 5).Draw(t, "clicks")}, Stride: rapid.IntRange(1, 6).Draw(t, "workers")}
		if rapid.Bool().Draw(t, "service") {
			p.Shop = &httpshop.Config{}
		}
		workerOf := map[int]int{}
		for p.First = 0; p.First < p.Stride; p.First++ {
			for nth := range p.Buyers() {
				buyer := p.Number(nth)
				_, twice := workerOf[buyer]
				if twice || buyer >= p.Clients {
					t.Fatalf("worker %d has buyer %d", p.First, buyer)
				}
				workerOf[buyer] = p.First
				first, dealt := workerOf[buyer-buyer%p.Clicks]
				if p.Shop != nil && (!dealt || first != p.First) {
					t.Fatalf("buyer %d is apart from that person's first click", buyer)
				}
			}
		}
		if len(workerOf) != p.Clients {
			t.Fatalf("%d buyers were dealt", len(workerOf))
		}
	})
}

func TestAServiceGetsTheStockThatItsSaleNeeds(t *testing.T) {
	surge := workload.Surges{{Length: time.Second, Factor: 5}}
	for want, plan := range map[int64]Plan{
		400:     {Sale: Sale{Rate: 50, Warmup: time.Second, Duration: 2 * time.Second}},
		700:     {Sale: Sale{Rate: 50, Duration: 2 * time.Second}, Surges: surge},
		900:     {Sale: Sale{Rate: 50, Duration: 2 * time.Second, Retries: 3}},
		100_100: {Sale: Sale{Procs: 2, Duration: time.Second}},
		1e9:     {Sale: Sale{Procs: 8, Duration: 24 * time.Hour}},
	} {
		got := plan.AmpleStock()
		if got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}
