package servers

import (
	"context"
	"testing"

	"github.com/lockbench/lockbench/internal/sys/process"
)

// StartRedisWith runs a redis-server until the test ends and returns its
// host:port, or false if none is installed.
func StartRedisWith(t *testing.T, arguments ...string) (string, bool) {
	t.Helper()
	program := realRedis(Options{})
	if program == "" {
		return "", false
	}
	return startTestNode(t, redisRecipe(program, arguments...)), true
}

func startTestNode(t *testing.T, r recipe) string {
	t.Helper()
	n, err := startNode(t.Context(), r)
	t.Cleanup(n.remove)
	if err != nil {
		t.Fatal(err)
	}
	return n.Address
}

// SparePort is a loopback port on which nothing listens.
func SparePort(t *testing.T) string {
	t.Helper()
	port, err := process.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return port
}

// AwaitRedis polls until a check succeeds.
func AwaitRedis(ctx context.Context, check func(context.Context) error) error {
	return process.Await(ctx, startTimeout, check)
}
