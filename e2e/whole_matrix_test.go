//go:build unix && matrix

package e2e

import "testing"

func TestTheRedisMatrixIsAsTheoryPredicts(t *testing.T) {
	needRedis(t)
	predictions{
		"setnx-nottl":  "SSSKKUSSKUU",
		"setnx":        "UUUSKUUUSUU",
		"get-then-del": "UUUSKUSUSUU",
		"lua":          "UUUSKUSSSUU",
		"redislock":    "UUUSKUSSSUU",
		"reentrant":    "UUUSSUSSSUU",
		"pubsub":       "UUUSSUSSSUU",
		"watchdog":     "SUUSSUSSSUU",
		"rueidis":      "SUUSKUSSSUU",
		"redlock":      "UUUSKUSSSSU",
		"fenced":       "OOOSKSSSSOO",
		"handoff":      "SOOSSSSSSOO",
		"atomic":       "SS-S-------",
		"optimistic":   "SS-S-------",
	}.check(t, "")
}

func TestTheOtherServersMatrixIsAsDocumented(t *testing.T) {
	predictions{
		"mysql-row":     "SSSSSUSSS-U",
		"mysql-getlock": "SSSSSUSSS-U",
		"pg-advisory":   "SSSSSUSSS-U",
		"zookeeper":     "SUUSKUSSSSS",
		"etcd":          "SUUSUUSSSSS",
	}.check(t, "")
}
