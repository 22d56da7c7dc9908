package servers

import (
	"strconv"
	"testing"
)

// StartRedisWith runs a redis-server until the test ends and returns its
// host:port, or false if none is installed.
func StartRedisWith(t *testing.T, arguments ...string) (string, bool) {
	t.Helper()
	program, installed := findRedis()
	if !installed {
		return "", false
	}
	node, err := startRedisNode(t.Context(), program, arguments...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(node.stop)
	return loopback(node.port), true
}

// SparePort is a loopback port on which nothing listens.
func SparePort(t *testing.T) string {
	t.Helper()
	port, err := freePort()
	if err != nil {
		t.Fatal(err)
	}
	return strconv.Itoa(port)
}

// AwaitRedis polls until a check succeeds.
var AwaitRedis = await
