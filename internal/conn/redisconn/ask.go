package redisconn

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// ClockAhead is how far at least a server's clock is ahead, which told the time
// just now. A slow answer is no sign of it.
func ClockAhead(asked, told time.Time) time.Duration {
	return max(0, time.Until(told)) + min(0, told.Sub(asked))
}

// Ordinary turns a normalized address into the URL of one server, which any
// client reads: the present master behind Sentinel, or one node of a cluster.
func Ordinary(ctx context.Context, address string, tlsCA []byte) (string, error) {
	target, err := Parse(address, tlsCA)
	if err != nil || target.Single() {
		return address, err
	}
	u, _ := url.Parse(address)
	query := u.Query()
	for _, name := range []string{nodeParam, sentinelUserParam, sentinelPasswordParam} {
		query.Del(name)
	}
	u.Scheme, u.Path, u.RawQuery = strings.TrimSuffix(u.Scheme, sentinelSuffix), "", query.Encode()
	if target.Options.DB != 0 {
		u.Path = "/" + strconv.Itoa(target.Options.DB)
	}
	for _, node := range target.Nodes {
		if u.Host, err = target.serverBehind(ctx, node); err == nil {
			return u.String(), nil
		}
	}
	return "", err
}

func (t Target) serverBehind(ctx context.Context, node string) (string, error) {
	if t.Cluster() {
		conn, err := (&net.Dialer{Timeout: Timeout}).DialContext(ctx, "tcp", node)
		if err != nil {
			return "", err
		}
		return node, conn.Close()
	}
	sentinel := redis.NewSentinelClient(&redis.Options{
		Addr: node, Username: t.SentinelUsername, Password: t.SentinelPassword, TLSConfig: t.Options.TLSConfig,
		Protocol: 2, DisableIdentity: true, DialerRetries: 1,
	})
	master, err := sentinel.GetMasterAddrByName(ctx, t.Master).Result()
	if err = errors.Join(err, sentinel.Close()); err != nil {
		return "", err
	}
	return net.JoinHostPort(master[0], master[1]), nil
}
