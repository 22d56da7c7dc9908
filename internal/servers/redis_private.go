package servers

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
)

// ErrEmbeddedUnbreakable refuses to kill the embedded Redis.
const ErrEmbeddedUnbreakable = NotAtHand(
	"the embedded Redis runs inside lockbench, so it cannot be killed; install redis-server, and leave out --embedded")

// snapshotFile is what a Redis saves, and loads when it starts.
const snapshotFile = "dump.rdb"

// realRedis finds the program, or returns "" if the embedded Redis is to be used.
func realRedis(options Options) string {
	if options.Embedded {
		return ""
	}
	return findProgram("redis-server", "valkey-server")
}

// redisRecipe runs a Redis that writes nothing to disk unasked.
func redisRecipe(program string, arguments ...string) recipe {
	return recipe{
		command: func(n *node) (*exec.Cmd, error) {
			// Sentinel insists on a file that it can rewrite.
			cmd := n.run("", program, n.path("redis.conf"), "--bind", "127.0.0.1", "--port", n.port,
				"--save", "", "--appendonly", "no", "--maxclients", "100000", "--tcp-backlog", "4096",
				"--repl-diskless-sync", "no")
			cmd.Args = append(cmd.Args, arguments...)
			return cmd, n.write("redis.conf", "")
		},
		serves: func(ctx context.Context, n *node) (bool, error) {
			info, err := askRedis(ctx, n, "INFO").Text()
			if err == nil && !strings.Contains(info, n.name()) { // in the path of its config_file
				return false, errPortTaken
			}
			return true, cmp.Or(err, n.tell(ctx, "PING")) // which fails while a snapshot loads
		},
		connect: func(ctx context.Context, nodes []*node) (*Service, error) {
			return openGroup(nodes, func(n *node) (*Service, error) {
				return connectRedis(ctx, "redis://"+n.Address, nil)
			})
		},
	}
}

// redisOf returns a client for the caller to close. It is no method, for the reason given at Service.watched.
func redisOf(n *node) *redis.Client {
	return redis.NewClient(&redis.Options{
		Addr: n.Address, Protocol: 2, DisableIdentity: true,
		ReadTimeout: redisconn.Timeout, ContextTimeoutEnabled: true, MaxRetries: -1, DialerRetries: 1,
	})
}

// askRedis sends the node one command.
func askRedis(ctx context.Context, n *node, command ...any) *redis.Cmd {
	client := redisOf(n)
	defer client.Close()
	return client.Do(ctx, command...)
}

func (n *node) tell(ctx context.Context, command ...any) error {
	return askRedis(ctx, n, command...).Err()
}

// awaitReply repeats a command until its reply, as it is printed, matches a pattern.
func (n *node) awaitReply(ctx context.Context, otherwise, pattern string, command ...any) error {
	return awaitThat(ctx, otherwise, func(ctx context.Context) (bool, error) {
		reply, err := askRedis(ctx, n, command...).Result()
		return regexp.MustCompile(pattern).MatchString(fmt.Sprint(reply)), err
	})
}

func deployRedis(ctx context.Context, program string, size int, breakages []Breakage) (*deployment, error) {
	if program == "" {
		return nil, ErrEmbeddedUnbreakable
	}
	return deploy(ctx, redisRecipe(program), size, breakages)
}

func (redisDriver) start(ctx context.Context, options Options, breakages []Breakage) (*Service, error) {
	program := realRedis(options)
	if program == "" && len(breakages) == 0 {
		return startEmbedded(ctx)
	}
	d, err := deployRedis(ctx, program, 1, breakages)
	if err == nil && slices.Contains(breakages, Failover) {
		err = replicateRedis(ctx, d, program)
	}
	if err != nil {
		return nil, err
	}
	var snapshot []byte
	d.restart = func(ctx context.Context) (string, error) {
		if d.replicated != nil {
			d.replicated.dropReplica()
		}
		return restartRedis(ctx, d, snapshot)
	}
	if len(breakages) > 0 {
		d.Persist = d.inTurn(func(ctx context.Context) error {
			primary := d.nodes[0]
			err := primary.tell(ctx, "SAVE")
			if err == nil {
				snapshot, err = os.ReadFile(primary.path(snapshotFile))
			}
			return primary.blameRoom(err)
		})
	}
	return &d.Service, nil
}

// restartRedis lets the first node find the snapshot, or nothing: not what it saved for
// a replica or at an earlier death.
func restartRedis(ctx context.Context, d *deployment, snapshot []byte) (string, error) {
	n := d.nodes[0]
	n.Kill()
	story := "one server was killed and came back empty"
	err := os.RemoveAll(n.path(snapshotFile))
	if snapshot != nil {
		story = "the server was killed and came back with its last snapshot"
		err = n.write(snapshotFile, string(snapshot))
	}
	if err != nil {
		return "", err
	}
	return story, d.bringUp(ctx)
}
