package sqlstore_test

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/sqlstore"
)

func (s *shop) takeLocked(store workload.Store, wait time.Duration, work func()) workload.Outcome {
	attempt := &workload.Attempt{Wait: wait}
	outcome, err := store.(*sqlstore.Shop).TakeLocked(s.Context(), attempt, func(workload.Reading) { work() })
	if err != nil {
		s.Error(err)
	}
	return outcome
}

// No buyer waits as long as its limit for any one holder, but most do for all of them.
func theWaitCoversEveryHolderAhead(s *shop) {
	const buyers, hold, wait = 12, 100 * time.Millisecond, 300 * time.Millisecond
	store := s.fill(1, buyers, buyers)
	var sold atomic.Int64
	var all sync.WaitGroup
	for range buyers {
		all.Go(func() {
			if s.takeLocked(store, wait, func() { time.Sleep(hold) }) == workload.Sold {
				sold.Add(1)
			}
		})
	}
	all.Wait()
	if n := sold.Load(); n == 0 || n > buyers*2/3 {
		s.Errorf("%d of %d buyers were served, and the wait allows for about %d", n, buyers, wait/hold+1)
	}
	s.holds(workload.ItemCount{Stock: buyers - sold.Load(), Orders: sold.Load()})
}

func theServersOwnLockTimeoutDoesNotEndTheWait(s *shop) {
	impatient, usual := "SET GLOBAL innodb_lock_wait_timeout = 1", "SET GLOBAL innodb_lock_wait_timeout = DEFAULT"
	if s.kind == strategies.Postgres {
		impatient, usual = "ALTER ROLE lockbench SET lock_timeout = '1s'", "ALTER ROLE lockbench RESET lock_timeout"
	}
	s.fill(1, 2, 1)
	s.exec(impatient)
	store := s.open(2)
	s.exec(usual)
	waiter := make(chan workload.Outcome)
	s.takeLocked(store, time.Minute, func() {
		go func() { waiter <- s.takeLocked(store, time.Minute, func() {}) }()
		time.Sleep(2200 * time.Millisecond) // InnoDB looks for timeouts once a second
	})
	if outcome := <-waiter; outcome != workload.Sold {
		s.Errorf("the second buyer's outcome is %s", outcome)
	}
}

func theWaitDoesNotLimitTheWrite(s *shop) {
	store := s.fill(1, 1, 1)
	if s.kind == strategies.Postgres {
		s.exec("CREATE RULE slow AS ON INSERT TO " + s.config.Namespace + "_orders DO ALSO SELECT pg_sleep(0.6)")
	}
	if outcome := s.takeLocked(store, 500*time.Millisecond, func() {}); outcome != workload.Sold {
		s.Errorf("the outcome is %s", outcome)
	}
}
