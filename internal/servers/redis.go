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
		return "", NotAtHand("network faults and --add-rtt go through a TCP proxy, so they do not work with TLS, a Unix socket, Sentinel or Cluster")
	}
	u.Host, err = via(u.Host)
	return u.String(), err
}

// isSingleRedis is false where the server tells its clients whom to connect to.
func isSingleRedis(address string) bool {
	target, err := redisconn.Parse(address, nil)
	return err == nil && target.Single()
}
