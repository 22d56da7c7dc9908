package redisconn

import (
	"errors"
	"regexp"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn"
)

var (
	// A server refuses with these codes until it has settled.
	unsettled = regexp.MustCompile(
		`^(LOADING|MASTERDOWN|READONLY|MOVED|ASK|TRYAGAIN|CLUSTERDOWN|BUSY|ERR max number of clients)`)
	// These, too, come before anything is written. The first is our scripts' own.
	refused = regexp.MustCompile(
		`^(UNWRITTEN|NOPERM|NOAUTH|WRONGPASS|OOM|NOSCRIPT|MISCONF|NOREPLICAS|EXECABORT)|@user_script`)
)

// WroteNothing tells whether a write surely did not happen: there was no
// connection to send it on, the server refused it, or its script failed, which
// must be one that writes all or nothing. Any other reply may come after the
// write, as a proxy's timeout does.
func WroteNothing(err error) bool {
	if reply, answered := errors.AsType[redis.Error](err); answered {
		return unsettled.MatchString(reply.Error()) || refused.MatchString(reply.Error())
	}
	return conn.Unreachable(err)
}

// MayPass tells whether a new client, a moment later, may fare better.
func MayPass(err error) bool {
	if reply, answered := errors.AsType[redis.Error](err); answered {
		return unsettled.MatchString(reply.Error())
	}
	return !errors.Is(err, redis.ErrClosed)
}
