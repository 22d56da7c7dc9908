package servers

import (
	"strconv"
	"testing"
)

// StartRedisWith runs a redis-server until the test ends and returns its
// host:port, or false if none is installed.
func StartRedisWith(t *testing.T, arguments ...string) (string, bool) {
	t.Helper()
	program, err := realRedis(Options{})
	if err != nil {
		return "", false
	}
	return startNode(t, redisRecipe(program, arguments...)), true
}

func startNode(t *testing.T, r recipe) string {
	t.Helper()
	n, err := newNode(t.Context(), r)
	if err == nil {
		t.Cleanup(n.remove)
		err = n.start(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return n.host()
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
