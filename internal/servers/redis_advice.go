package servers

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/conn/redisconn"
)

// A misfit is a server that answers but is not what its address says. Its text
// has the remedy.
type misfit string

func (e misfit) Error() string { return string(e) }

const (
	errClusterNode = misfit("it is a node of a cluster")
	errKeyProxy    = misfit("it answers PING but hangs up on HELLO, as twemproxy does; such a proxy does not pass on " +
		"SCAN, WATCH or SUBSCRIBE, which lockbench needs, so give the address of a Redis behind it")
)

// explainRedis gives an error its remedy, on one line.
func explainRedis(err error, target redisconn.Target) error {
	if conn.Is[misfit](err) {
		return err
	}
	fromSentinels := target.Master != "" && strings.Contains(err.Error(), "all sentinels")
	if fromSentinels {
		err = mostTelling(err)
	}
	remedy := "check the address, and whether it needs rediss:// for TLS"
	switch {
	case fromSentinels && errors.Is(err, redis.Nil):
		return fmt.Errorf("the sentinels know no master named %q; `SENTINEL MASTERS` lists the names", target.Master)
	case fromSentinels && (redis.IsAuthError(err) || redis.HasErrorPrefix(err, "AUTH")):
		remedy = "give the sentinels' own credentials, if they have any, as " +
			"?sentinel_username=...&sentinel_password=..."
	case fromSentinels && redis.HasErrorPrefix(err, "unknown command"):
		return errors.New("it is not a sentinel; give the sentinels' addresses, or this one as redis://host:port")
	case redis.HasErrorPrefix(err, "This instance has cluster support disabled"):
		return errors.New("a list of addresses means a Redis Cluster, but this server is not in one; give one " +
			"address, or use --redlock for independent servers")
	case errors.Is(err, redisconn.ErrNoSlots):
		remedy = "finish setting it up with `redis-cli --cluster create`"
	case redis.HasErrorPrefix(err, "SELECT is not allowed"), redis.HasErrorPrefix(err, "DB index is out of range"):
		remedy = "leave the database number out"
	case redis.IsAuthError(err):
		remedy = "check the user and password in redis://user:password@host:port"
	case redis.IsPermissionError(err):
		remedy = "allow that command in the user's ACL"
	}
	return advise(err, remedy)
}

// mostTelling picks one from the errors of all sentinels, which go-redis calls
// unreachable whatever they said: an answer, if any gave one.
func mostTelling(err error) error {
	if answer, ok := errors.AsType[redis.Error](err); ok {
		return answer
	}
	var joined interface{ Unwrap() []error }
	for errors.As(err, &joined) {
		err = joined.Unwrap()[0]
	}
	return err
}
