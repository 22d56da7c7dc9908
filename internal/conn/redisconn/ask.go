package redisconn

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// ClockAhead is how far at least a server's clock is ahead, or zero if it does not tell.
// A slow answer is no sign of it.
func ClockAhead(ctx context.Context, client *redis.Client) time.Duration {
	asked := time.Now()
	told, err := client.Time(ctx).Result()
	if err != nil {
		return 0
	}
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
	u.Scheme = strings.TrimSuffix(u.Scheme, sentinelSuffix)
	u.RawQuery = query.Encode()
	u.Path = ""
	if target.DB != 0 {
		u.Path = "/" + strconv.Itoa(target.DB)
	}
	for _, node := range target.Nodes {
		u.Host, err = target.serverBehind(ctx, node)
		if err == nil {
			return u.String(), nil
		}
	}
	return "", err
}

func (t Target) serverBehind(ctx context.Context, node string) (string, error) {
	if t.Cluster() {
		conn, err := t.Dial(ctx, "tcp", node)
		if err != nil {
			return "", err
		}
		return node, conn.Close()
	}
	sentinel := redis.NewSentinelClient(&redis.Options{
		Addr: node, Username: t.SentinelUsername, Password: t.SentinelPassword, Dialer: t.Dial,
		Protocol: 2, DisableIdentity: true, DialerRetries: 1,
	})
	defer sentinel.Close()
	master, err := sentinel.GetMasterAddrByName(ctx, t.Master).Result()
	if err != nil {
		return "", err
	}
	return net.JoinHostPort(master[0], master[1]), nil
}

// Hello is what a server says of itself. It is empty for one older than Redis 6.
func Hello(ctx context.Context, client *redis.Client) map[string]string {
	reply, _ := client.Do(ctx, "HELLO", 2).Slice()
	fields := map[string]string{}
	for i := 0; i+1 < len(reply); i += 2 {
		fields[fmt.Sprint(reply[i])] = fmt.Sprint(reply[i+1])
	}
	return fields
}

// AnswersPing tells whether something that speaks Redis's protocol is there, without
// the handshake.
func (t Target) AnswersPing(ctx context.Context) bool {
	conn, err := t.Dial(ctx, t.Network, t.Addr)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(Timeout))
	_, _ = io.WriteString(conn, "*1\r\n$4\r\nPING\r\n")
	reply := make([]byte, 5)
	_, _ = io.ReadFull(conn, reply)
	return string(reply) == "+PONG" || string(reply) == "-NOAU"
}
