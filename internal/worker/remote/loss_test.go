package remote_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/testutil/remotetest"
	"github.com/lockbench/lockbench/results"
)

// They mostly wait, so they all run at once, however few the cores.
func TestLosingEitherEndEndsTheOther(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	defer all.Wait()
	for name, test := range map[string]func(*testing.T){
		"a worker never joins":                   workerNeverJoins,
		"a connection says nothing":              connectionIsSilent,
		"a worker is killed":                     workerIsKilled,
		"a worker is told to stop":               workerIsTerminated,
		"a worker's buyers are killed":           buyersAreKilled,
		"the coordinator is killed":              coordinatorIsKilled,
		"the network is cut":                     networkIsCut,
		"a stuck trial leaves nothing behind it": trialIsStuck,
	} {
		all.Go(func() { t.Run(name, test) })
	}
}

// A scene is a sale whose only buyer is waiting for the deaf lock.
type scene struct {
	t                   *testing.T
	coordinator, worker *remotetest.Process
	network             *proxy.Proxy
	// buyer stays open while the buyer's process lives.
	buyer    net.Conn
	buyerPID int
}

// midSale gives both ends the variables.
func midSale(t *testing.T, variables []string, arguments ...string) scene {
	t.Helper()
	arguments = withDefault(arguments, "--ttl", "1h")
	arguments = append([]string{"--strategy", "deaf", "--clients", "1", "--wait", "1h"}, arguments...)
	s := scene{t: t, coordinator: coordinateWith(t, variables, 1, arguments...)}
	var err error
	if s.network, err = proxy.Start(s.coordinator.Listening(), proxy.Options{}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.network.Close)
	bell := listen(t)
	s.worker = join(t, s.network.Address(), append(variables, bellVariable+"="+bell.Addr().String())...)
	go func() {
		<-s.worker.Done()
		_ = bell.Close() // fails the test if the sale never began
	}()
	s.buyer = accept(t, bell)
	if _, err := fmt.Fscanln(s.buyer, &s.buyerPID); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s scene) buyerEnds() { _, _ = io.Copy(io.Discard, s.buyer) }

func (s scene) endsInconclusive(reason string) {
	s.t.Helper()
	s.coordinator.Exits(3).Says("lockbench: .*" + reason)
	wantVerdicts(s.t, s.coordinator.Run(), results.Inconclusive)
	s.buyerEnds()
}

func workerNeverJoins(t *testing.T) {
	coordinator := coordinate(t, 2, "--strategy", "lua", "--join-timeout", "100ms")
	coordinator.Exits(3).Says("only 0 of 2 workers joined within 100ms")
	wantVerdicts(t, coordinator.Run(), results.Inconclusive)

	nobody := listen(t)
	worker := remotetest.Start(t,
		remotetest.Command("worker", "--join", nobody.Addr().String(), "--join-timeout", "1ms"))
	go func() {
		for conn, err := nobody.Accept(); err == nil; conn, err = nobody.Accept() {
			_ = conn.Close()
		}
	}()
	worker.Exits(3).Says("no coordinator answered")
}

func connectionIsSilent(t *testing.T) {
	coordinator := coordinateWith(t, []string{hasty}, 1, "--strategy", "lua")
	stranger, err := net.Dial("tcp", coordinator.Listening())
	if err != nil {
		t.Fatal(err)
	}
	defer stranger.Close()
	coordinator.Says("refused .*silent for 4s")
}

func workerIsKilled(t *testing.T) {
	s := midSale(t, nil)
	s.worker.Kill()
	s.endsInconclusive("was lost")
}

func workerIsTerminated(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no signals")
	}
	s := midSale(t, nil)
	if err := s.worker.Cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.worker.Exits(130).Says("lockbench: interrupted")
	s.endsInconclusive("was lost")
}

func buyersAreKilled(t *testing.T) {
	s := midSale(t, nil)
	buyers, err := os.FindProcess(s.buyerPID)
	if err == nil {
		err = buyers.Kill()
	}
	if err != nil {
		t.Fatal(err)
	}
	s.endsInconclusive("was lost: (signal: killed|exit status)")
	s.worker.Exits(3).Says("the run did not finish")
}

func coordinatorIsKilled(t *testing.T) {
	s := midSale(t, nil)
	s.coordinator.Kill()
	s.worker.Exits(3).Says("the coordinator at .* is gone")
	s.buyerEnds()
}

func networkIsCut(t *testing.T) {
	s := midSale(t, []string{hasty})
	s.network.Cut()
	s.worker.Exits(3).Says("is gone: it was silent for 4s")
	s.endsInconclusive("was lost: .*silent for 4s")
}

func trialIsStuck(t *testing.T) {
	s := midSale(t, nil, "--strategy", "atomic", "--ttl", "100ms")
	s.buyerEnds()
	run := s.coordinator.Exits(0).Run()
	s.worker.Exits(0)
	wantVerdicts(t, run, results.Stuck, results.Inconclusive) // one buyer competes with nobody
	if next := run.Results[1].Trials[0]; next.Sold != 1 || next.Workers[0].PID == s.buyerPID {
		t.Errorf("the next trial sold %d, in process %d; the stuck one was %d", next.Sold, next.Workers[0].PID,
			s.buyerPID)
	}
}
