package redisconn

import (
	"crypto/x509"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A Target is a parsed address: one server, the master behind some sentinels,
// or a cluster.
type Target struct {
	// Options has the credentials, database and TLS settings of the data servers.
	Options *redis.Options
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
		if target.Master, db, _ = strings.Cut(strings.TrimPrefix(u.Path, "/"), "/"); target.Master == "" {
			return Target{}, errSentinel
		}
		target.SentinelUsername, target.SentinelPassword = take(query, sentinelUserParam), take(query, sentinelPasswordParam)
		u.Scheme, u.Path = strings.TrimSuffix(u.Scheme, sentinelSuffix), "/"+db
	}
	u.RawQuery = query.Encode()
	if target.Options, err = redis.ParseURL(u.String()); err != nil || (u.Scheme == "unix" && !target.Single()) {
		return Target{}, errAddress
	}
	if target.Cluster() && target.Options.DB != 0 {
		return Target{}, errCluster
	}
	if tls := target.Options.TLSConfig; tls != nil && len(tlsCA) > 0 {
		tls.RootCAs = x509.NewCertPool()
		if !tls.RootCAs.AppendCertsFromPEM(tlsCA) {
			return Target{}, errors.New("--tls-ca holds no PEM certificate")
		}
	}
	return target, nil
}
