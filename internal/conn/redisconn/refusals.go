package redisconn

import (
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

var (
	// A server refuses with these codes until it has settled.
	unsettledCodes = []string{"LOADING", "MASTERDOWN", "READONLY", "MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "BUSY", "ERR max number of clients"}
	// These, too, come before anything is written. The first is our scripts' own.
	refusalCodes = []string{"UNWRITTEN", "NOPERM", "NOAUTH", "WRONGPASS", "OOM", "NOSCRIPT", "MISCONF", "NOREPLICAS", "EXECABORT"}
)

func hasCode(reply error, codes []string) bool {
	return slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(reply.Error(), code) })
}

// WroteNothing tells whether a write surely did not happen: there was no
// connection to send it on, the server refused it, or its script failed, which
// must be one that writes all or nothing. Any other reply may come after the
// write, as a proxy's timeout does.
func WroteNothing(err error) bool {
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		return true
	}
	reply, ok := errors.AsType[redis.Error](err)
	return ok && (hasCode(reply, unsettledCodes) || hasCode(reply, refusalCodes) || strings.Contains(reply.Error(), "@user_script"))
}

// MayPass tells whether a new client, a moment later, may fare better.
func MayPass(err error) bool {
	reply, answered := errors.AsType[redis.Error](err)
	return !answered && !errors.Is(err, redis.ErrClosed) || answered && hasCode(reply, unsettledCodes)
}
