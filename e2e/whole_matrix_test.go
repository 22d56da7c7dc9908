//go:build unix && matrix

package e2e

import "testing"

func TestTheMatrixIsAsDocumented(t *testing.T) {
	needRedis(t)
	documentedMatrix(t).check(t, "")
}
