//go:build matrix && unix

package e2e

import "testing"

func TestTheMatrixIsAsDocumented(t *testing.T) {
	needRedis(t)
	documentedMatrix(t).check(t, "")
}

func TestServerFaultsAreSkippedOnTheStandIn(t *testing.T) {
	t.Parallel()
	lua := documentedMatrix(t)["lua"]
	lua["failover"], lua["restart"] = '-', '-'
	predictions{"lua": lua}.check(t, "--embedded")
}
