//go:build interop || spring

package examples

import (
	"os/exec"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
)

// started are the flags with which lockbench starts a shop's instances, and their Redis.
func started(t *testing.T, command, stock string) []string {
	if _, err := exec.LookPath("redis-cli"); err != nil {
		servertest.Missing(t, "redis-cli")
	}
	return []string{
		"--service", command, "--url", "http://127.0.0.1:{port}/deductStock", "--body", "buyer={buyer}",
		"--sold", "order placed", "--sold-out", "sold out", "--procs", "2",
		"--before", "sh -c 'redis-cli -u {redis} DEL shop:orders && redis-cli -u {redis} SET shop:stock " + stock + "'",
		"--list-orders", "redis-cli -u {redis} LRANGE shop:orders 0 -1", "--count-stock",
		"redis-cli -h {redis_host} -p {redis_port} GET shop:stock",
		"--count-pending", "echo 0",
	}
}
