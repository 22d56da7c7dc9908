package handofflock

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/redisstore"
)

const (
	soakProcesses     = 3
	faultsPerRollCall = 3
)

type soak struct {
	*stage
	plan   soakPlan
	random *rand.Rand
	shops  []*shop
	struck map[string]int
}

// A shop is a child process full of buyers.
type shop struct {
	*process.Process
	orders  io.WriteCloser
	answers chan string
}

// LOCKBENCH_SOAK sets the length (5s) and LOCKBENCH_SOAK_SEED the faults (1).
func TestASaleSurvivesRandomKillsPausesAndCutConnections(t *testing.T) {
	s := &soak{stage: newStage(t), struck: map[string]int{}}
	length, err := time.ParseDuration(cmp.Or(os.Getenv("LOCKBENCH_SOAK"), "5s"))
	s.must(err)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("LOCKBENCH_SOAK_SEED"), "1"), 10, 64)
	s.must(err)
	t.Log("seed", seed)
	s.random = rand.New(rand.NewPCG(seed, 0))
	s.plan = soakPlan{Lock: s.address, Store: workload.StoreConfig{
		Address:     servertest.StartReal(t, strategies.Redis).Addresses[0],
		Namespace:   "lockbench_soak",
		Items:       2,
		Stock:       1 << 40,
		Connections: 2,
	}}
	ledger, err := redisstore.OpenLedger(t.Context(), s.plan.Store)
	s.must(err)
	defer ledger.Close()
	s.must(ledger.Fill(t.Context()))
	t.Cleanup(func() {
		for _, shop := range s.shops {
			shop.Kill()
		}
	})
	for range soakProcesses {
		s.shops = append(s.shops, s.openShop())
	}

	s.rollCall()
	for start := time.Now(); time.Since(start) < length; s.rollCall() {
		for range faultsPerRollCall {
			s.strike()
			time.Sleep(s.upTo(soakLease / 2))
		}
	}
	for _, shop := range s.shops {
		s.must(shop.orders.Close())
		receive(s.stage, shop.Done())
		s.must(shop.Err())
	}

	counts, err := ledger.Count(t.Context())
	s.must(err)
	for item, count := range counts {
		if fall := s.plan.Store.Stock - count.Stock; count.Orders != fall || fall == 0 {
			t.Errorf("item %d has %d orders and its stock fell by %d", item, count.Orders, fall)
		}
	}
	t.Logf("faults %v, items %+v", s.struck, counts)
}

func (s *soak) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(limit)))
}

func (s *soak) openShop() *shop {
	s.plan.Seed = s.random.Uint64()
	plan, err := json.Marshal(s.plan)
	s.must(err)
	program, err := os.Executable()
	s.must(err)
	cmd := exec.Command(program)
	cmd.Env = append(os.Environ(), soakPlanVariable+"="+string(plan))
	orders, err := cmd.StdinPipe()
	s.must(err)
	output, input, err := os.Pipe()
	s.must(err)
	defer input.Close()
	cmd.Stdout, cmd.Stderr = input, input
	child, err := process.Start(cmd)
	s.must(err)
	answers := make(chan string, 1000)
	go func() {
		defer output.Close()
		defer close(answers)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			answers <- lines.Text()
		}
	}()
	return &shop{child, orders, answers}
}

// rollCall returns once every patient buyer of every process has bought again.
func (s *soak) rollCall() {
	for _, shop := range s.shops {
		_, _ = fmt.Fprintln(shop.orders) // a shop that has died says why below
	}
	for _, shop := range s.shops {
		if answer := receive(s.stage, shop.answers); answer != allServed {
			s.Fatalf("after %v a process said: %q", s.struck, answer)
		}
	}
}

func (s *soak) strike() {
	victims := s.random.Perm(soakProcesses)[:1+s.random.IntN(soakProcesses-1)]
	faults := []string{"kill", "pause", "cut requests", "cut messages", "stall the server"}
	// Each comes once before any is repeated, so that a short soak is varied.
	fault := faults[s.random.IntN(len(faults))]
	for _, candidate := range faults {
		if s.struck[candidate] == 0 {
			fault = candidate
			break
		}
	}
	s.struck[fault]++
	switch fault {
	case "kill":
		for _, i := range victims {
			s.shops[i].Kill()
			for complaint := range s.shops[i].answers {
				s.Error("a process said:", complaint)
			}
			s.shops[i] = s.openShop()
		}
	case "pause":
		s.pause(victims, s.upTo(3*soakLease))
	case "cut requests":
		s.must(s.admin.ClientKillByFilter(s.Context(), "TYPE", "normal").Err())
	case "cut messages":
		s.must(s.admin.ClientKillByFilter(s.Context(), "TYPE", "pubsub").Err())
	case "stall the server":
		s.must(s.admin.ClientPause(s.Context(), time.Millisecond+s.upTo(2*soakLease)).Err())
	}
}

func (s *soak) pause(victims []int, length time.Duration) {
	if !process.CanPause {
		return
	}
	for _, i := range victims {
		s.must(s.shops[i].Pause())
	}
	time.Sleep(length)
	for _, i := range victims {
		s.must(s.shops[i].Resume())
	}
}
