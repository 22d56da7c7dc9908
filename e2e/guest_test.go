package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// usersRedis starts a server that stands for the user's own.
func usersRedis(t *testing.T) (admin *redis.Client, hostPort string) {
	hostPort = strings.TrimPrefix(servertest.StartReal(t, strategies.Redis).Addresses[0], "redis://")
	admin = redis.NewClient(&redis.Options{Addr: hostPort})
	t.Cleanup(func() { _ = admin.Close() })
	return admin, hostPort
}

func TestTwoConfinedGuestsAtOnceLeaveTheServerAsTheyFoundIt(t *testing.T) {
	t.Parallel()
	admin, hostPort := usersRedis(t)
	ctx := t.Context()
	admin.Set(ctx, "lockbench_of_someone_else", "kept", 0)
	err := admin.Do(ctx, "ACL", "SETUSER", "guest", "on", ">s3cret", "~*lockbench*", "&*lockbench*", "+@all",
		"-@dangerous").Err()
	if err != nil {
		t.Fatal(err)
	}
	address := "redis://guest:s3cret@" + hostPort
	guests := []*command{
		prepare(t, "--clients 40 --stock 20 --out run.json --out run.html --redis "+address).start(),
		prepare(t, "--strategy fenced,watchdog,handoff --clients 40 --stock 20 --out run.json "+
			"--out run.html").with("LOCKBENCH_REDIS=" + address).start(),
	}
	for _, c := range guests {
		for _, r := range c.exits(0).saved("run.json").Results {
			switch r.Strategy {
			case "redlock":
				expectText(t, r.Skipped, "--redlock")
			case "none":
			default:
				expectVerdict(t, r, results.Safe)
				if r.Summary.Sold != 20 || r.Servers[0].Origin != results.OriginGuest {
					t.Errorf("%s sold %d on %+v", r.Strategy, r.Summary.Sold, r.Servers)
				}
			}
		}
		written := c.stdout.String() + c.stderr.String()
		for _, name := range []string{"run.json", "run.html"} {
			content, _ := os.ReadFile(filepath.Join(c.Dir, name))
			written += string(content)
		}
		if strings.Contains(written, "s3cret") {
			t.Error("the password was written")
		}
	}
	if keys := admin.Keys(ctx, "*").Val(); len(keys) != 1 {
		t.Errorf("keys afterwards: %v", keys)
	}

	expectRefusal(t, prepare(t, "--redis redis://guest:s3cret2@"+hostPort), 3, "password")
	expectRefusal(t, prepare(t, "--strategy redlock --redis "+address), 3, "--redlock")
	admin.ConfigSet(ctx, "maxclients", "100")
	expectRefusal(t, prepare(t, "--redis "+hostPort), 3, "maxclients", "--pool")
}
