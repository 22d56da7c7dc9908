package redisconn

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn"
)

// No error here quotes the address, which may hold a password.
var (
	errAddress = errors.New("not a Redis address; write host:port, redis://user:password@host:port/db, rediss://... " +
		"or unix:///path, with special characters in a password percent-encoded")
	errSentinel = errors.New(
		"a Sentinel address names its master; write redis+sentinel://user:password@host:port,host:port/master/db")
	errCluster = errors.New("a Redis Cluster has only database 0; leave the number out")
)

const (
	sentinelSuffix = "+sentinel"
	// nodeParam lists hosts beyond the first, for which a URL has no room. Without
	// Sentinel's scheme it marks a cluster, as in go-redis's own URLs.
	nodeParam             = "addr"
	sentinelUserParam     = "sentinel_username"
	sentinelPasswordParam = "sentinel_password"
)

var hostAndPort = regexp.MustCompile(`^(\[[[:xdigit:]:.]+]|[\w.-]*)(?::(\d{1,5}))?$`)

// Normalize turns an address as users spell it into a URL with one host. Its
// errors never quote the address, which may hold a password.
func Normalize(address string) (string, error) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(address), "://")
	if !found {
		scheme, rest = "redis", scheme
	}
	scheme = strings.NewReplacer("valkey", "redis", "-", "+").Replace(strings.ToLower(scheme))
	rest, hosts := cutHosts(rest)
	u, err := url.Parse(scheme + "://" + rest)
	if err != nil || u.Scheme != scheme {
		return "", errAddress
	}
	query, err := url.ParseQuery(u.RawQuery)
	isSocket := scheme == "unix"
	// An @ after the host is the end of a password that was not encoded.
	if err != nil || isSocket && hosts != nil || !isSocket && strings.Contains(u.Path+u.Fragment, "@") {
		return "", errAddress
	}
	if _, hasPassword := u.User.Password(); u.User != nil && !hasPassword {
		u.User = url.UserPassword("", u.User.Username()) // as redis-cli reads it
	}
	if !isSocket {
		adoptSentinelDialect(u, query)
		err = placeHosts(u, query, append(hosts, query[nodeParam]...))
	}
	if err != nil || u.Fragment != "" {
		return "", errAddress
	}
	u.RawQuery = query.Encode()
	if _, err := Parse(u.String(), nil); err != nil {
		return "", err
	}
	return u.String(), nil
}

// cutHosts takes out the list of hosts, which url.Parse would refuse.
func cutHosts(rest string) (without string, hosts []string) {
	end := strings.IndexAny(rest+"/", "/?#")
	start := strings.LastIndex(rest[:end], "@") + 1
	for host := range strings.SplitSeq(rest[start:end], ",") {
		host = strings.TrimSpace(host)
		if host != "" {
			hosts = append(hosts, host)
		}
	}
	return rest[:start] + rest[end:], hosts
}

func placeHosts(u *url.URL, query url.Values, hosts []string) error {
	if len(hosts) == 0 {
		return errAddress
	}
	port := "6379"
	if isSentinel(u) {
		port = "26379"
	}
	for i, host := range hosts {
		parts := hostAndPort.FindStringSubmatch(host)
		if parts == nil || host == "" {
			return errAddress
		}
		hosts[i] = cmp.Or(parts[1], "localhost") + ":" + cmp.Or(parts[2], port)
	}
	u.Host, query[nodeParam] = hosts[0], hosts[1:]
	return nil
}

// adoptSentinelDialect rewrites the Sentinel URLs of go-redis and of Lettuce.
func adoptSentinelDialect(u *url.URL, query url.Values) {
	master := take(query, "master_name")
	switch {
	case master != "" && !isSentinel(u):
		// In go-redis's form the credentials before the host are the sentinels'.
		if password, ok := u.User.Password(); ok {
			query.Set(sentinelUserParam, u.User.Username())
			query.Set(sentinelPasswordParam, password)
		}
		u.Scheme += sentinelSuffix
		u.User = nil
		if query.Has("password") {
			u.User = url.UserPassword(take(query, "username"), take(query, "password"))
		}
	case isSentinel(u):
		master = cmp.Or(master, take(query, "sentinelMasterId"), u.Fragment)
		u.Fragment = ""
	}
	if master != "" {
		u.Path = "/" + master + u.Path
	}
}

func isSentinel(u *url.URL) bool { return strings.HasSuffix(u.Scheme, sentinelSuffix) }

func take(query url.Values, name string) string {
	defer query.Del(name)
	return query.Get(name)
}

// AsCluster marks a normalized address as that of a cluster, and adds nodes to it.
func AsCluster(address string, nodes ...string) (string, error) {
	u, err := url.Parse(address)
	if err != nil {
		return "", errAddress
	}
	if u.Scheme == "unix" {
		return "", errors.New(
			"it is a node of a Redis Cluster, whose nodes name one another by TCP address; give host:port")
	}
	query := u.Query()
	for _, node := range append([]string{u.Host}, nodes...) {
		if !slices.Contains(query[nodeParam], node) {
			query.Add(nodeParam, node)
		}
	}
	u.RawQuery = query.Encode()
	return Normalize(u.String())
}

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
