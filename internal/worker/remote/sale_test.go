package remote_test

import (
	"net"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/remotetest"
	"github.com/lockbench/lockbench/results"
)

func TestRemoteWorkersGiveOneResultWhateverElseKnocks(t *testing.T) {
	t.Parallel()
	coordinator := coordinate(t, 2, "--strategy", "lua,local", "--clients", "30,1", "--stock", "10", "--hold", "20ms",
		"--retry", "5ms", "--ttl", "1m", "--require", "safe")
	address := coordinator.Listening()

	leaver := join(t, address)
	coordinator.Says("joined 1/2")
	leaver.Kill()
	coordinator.Says("its place is free again")

	join(t, address, "LOCKBENCH_TOKEN=the secret of another run").Exits(3).Says("does not know this LOCKBENCH_TOKEN")
	for _, bytes := range []string{"GET / HTTP/1.1\r\n\r\n", ""} {
		stranger, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		defer stranger.Close()
		_, _ = stranger.Write([]byte(bytes))
	}
	coordinator.Says("refused .*does not look like a TLS handshake")

	workers := []*remotetest.Process{join(t, address), join(t, address, "LOCKBENCH_TOKEN="+remotetest.Token+"\r\n")}
	run := coordinator.Exits(1).Run()
	for _, worker := range workers {
		worker.Exits(0) // a missed gate is no failure of theirs
	}
	// one buyer competes with nobody
	wantVerdicts(t, run, results.Safe, results.Unsafe, results.Inconclusive, results.Inconclusive)
	if s := run.Settings; s.Remote != 2 || !run.Complete ||
		strings.Contains(coordinator.Stdout()+coordinator.Stderr(), remotetest.Token) {
		t.Errorf("remote %d, complete %t, or the token was printed", s.Remote, run.Complete)
	}
	lua, local, alone := run.Results[0].Trials[0], run.Results[1].Trials[0], run.Results[2].Trials[0]
	if lua.Sold != 10 || lua.Attempts != 30 || *local.Overlaps == 0 || len(lua.Workers) != 2 ||
		len(alone.Workers) != 1 {
		t.Errorf("lua sold %d in %d attempts on %d workers; local overlapped %d times; one buyer had %d workers",
			lua.Sold, lua.Attempts, len(lua.Workers), *local.Overlaps, len(alone.Workers))
	}
	for _, worker := range lua.Workers {
		if worker.Host == "" || worker.PID == 0 || worker.ClockErrorMs <= 0 {
			t.Errorf("a worker is described as %+v", worker)
		}
	}
}

func TestAWorkerWaitsForItsCoordinatorAndRunsOnlyTheCommandThatItAllows(t *testing.T) {
	t.Parallel()
	remotetest.Need(t, "sh")
	const adapter = `mine=sh -c 'echo "it ran with token [$LOCKBENCH_TOKEN]" >&2'`
	for allowed, want := range map[string]string{
		adapter:           `it ran with token \[\]`,
		adapter + " more": "may not run the command of --exec mine",
	} {
		// The port is held, and hangs up on the worker, until the coordinator starts.
		placeholder := listen(t)
		address := placeholder.Addr().String()
		worker := remotetest.Start(t, remotetest.Command("worker", "--join", address, "--exec", allowed))
		_ = accept(t, placeholder).Close()
		worker.Says("waiting up to 5m0s for the coordinator")
		_ = placeholder.Close()

		coordinator := coordinate(t, 1, "--listen", address, "--exec", adapter)
		coordinator.Exits(3).Says(want)
		wantVerdicts(t, coordinator.Run(), results.Inconclusive)
		worker.Exits(3).Says("the run did not finish: .*" + want)
	}
}

func TestContradictionsAndBadSecretsAreBadUsage(t *testing.T) {
	t.Parallel()
	const remote = "--listen 127.0.0.1:0 --remote 2 "
	for _, c := range []struct{ arguments, token, want string }{
		{"--remote 2", remotetest.Token, "--remote needs --listen"},
		{"--listen 127.0.0.1:0", remotetest.Token, "--listen needs --remote"},
		{"--listen 127.0.0.1:0 --remote 257", remotetest.Token, "from 1 to 256"},
		{"--listen localhost --remote 2", remotetest.Token, "give a host and a port"},
		{remote + "--procs 2", remotetest.Token, "leave --procs out"},
		{remote + "--fault slow", remotetest.Token, "faults strike only"},
		{"faults " + remote, remotetest.Token, "faults strike only"},
		{remote + "--add-rtt 1ms", remotetest.Token, "--add-rtt delays only"},
		{remote, "", "LOCKBENCH_TOKEN is not set"},
		{"worker --join 127.0.0.1:1", "too short      \n", "fewer than 16 characters"},
		{"worker", remotetest.Token, "worker needs --join"},
		{"worker --join redis://user:hunter2@127.0.0.1:1", remotetest.Token,
			"^lockbench: --join: give a host and a port[^@]*$"},
	} {
		cmd := remotetest.Command(strings.Fields(c.arguments)...)
		cmd.Env = append(cmd.Env, "LOCKBENCH_TOKEN="+c.token)
		remotetest.Start(t, cmd).Exits(2).Says(c.want)
	}
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func accept(t *testing.T, listener net.Listener) net.Conn {
	t.Helper()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}
