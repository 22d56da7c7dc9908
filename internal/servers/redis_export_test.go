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
	n, err := newNode(t.Context(), redisRecipe(program, arguments...))
	if err == nil {
		t.Cleanup(n.remove)
		err = n.start(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return n.host(), true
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
