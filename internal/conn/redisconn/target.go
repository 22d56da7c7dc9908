package redisconn

import (
	"net/url"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn"
)

// A Target is a parsed address: one server, the master behind some sentinels,
// or a cluster.
type Target struct {
	// Options has the credentials, database and TLS settings of the data servers.
	*redis.Options
	// Nodes are the sentinels, or some of a cluster's nodes. One server has none.
	Nodes []string
	// Master is set behind Sentinel.
	Master                             string
	SentinelUsername, SentinelPassword string
}

// Single tells whether the target is one server, reached directly.
func (t Target) Single() bool { return len(t.Nodes) == 0 }

// Cluster tells whether the target is a Redis Cluster.
func (t Target) Cluster() bool { return !t.Single() && t.Master == "" }

// Parse reads a normalized address.
func Parse(address string, tlsCA []byte) (Target, error) {
	u, err := url.Parse(address)
	if err != nil {
		return Target{}, errAddress
	}
	var target Target
	query := u.Query()
	if isSentinel(u) || query.Has(nodeParam) {
		target.Nodes = slices.Compact(append([]string{u.Host}, query[nodeParam]...))
		query.Del(nodeParam)
	}
	if isSentinel(u) {
		var db string
		target.Master, db, _ = strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
		if target.Master == "" {
			return Target{}, errSentinel
		}
		target.SentinelUsername = take(query, sentinelUserParam)
		target.SentinelPassword = take(query, sentinelPasswordParam)
		u.Scheme = strings.TrimSuffix(u.Scheme, sentinelSuffix)
		u.Path = "/" + db
	}
	u.RawQuery = query.Encode()
	target.Options, err = redis.ParseURL(u.String())
	if err != nil || u.Scheme == "unix" && !target.Single() {
		return Target{}, errAddress
	}
	if target.Cluster() && target.DB != 0 {
		return Target{}, errCluster
	}
	if secure := target.TLSConfig; secure != nil {
		secure.RootCAs, err = conn.Authorities(tlsCA)
	}
	return target, err
}
