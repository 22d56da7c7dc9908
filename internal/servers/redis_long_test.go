//go:build long

package servers_test

import "testing"

func TestEveryLockWorksOnEveryKindOfRedis(t *testing.T) { visitEveryRedis(t, true) }
