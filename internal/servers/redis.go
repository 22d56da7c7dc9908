package servers

import (
	"net/url"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
)

func redisDriver() driver {
	return driver{
		check: func(address string) error {
			_, err := redisconn.Normalize(address)
			return err
		},
		join:    joinRedis,
		start:   startRedis,
		reroute: rerouteRedis,
	}
}

func rerouteRedis(address string, via func(string) (string, error)) (string, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "redis" || !isSingleRedis(address) {
		return "", NotAtHand("a proxy can stand only before a single Redis on plain TCP")
	}
	u.Host, err = via(u.Host)
	return u.String(), err
}

// isSingleRedis is false where the server tells its clients whom to connect to.
func isSingleRedis(address string) bool {
	target, err := redisconn.Parse(address, nil)
	return err == nil && target.Single()
}
