package servers

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
)

// ErrEmbeddedUnbreakable refuses to kill the embedded Redis.
const ErrEmbeddedUnbreakable = NotAtHand("the embedded Redis runs inside lockbench, so it cannot be killed; install redis-server, and leave out --embedded")

// snapshotFile is what a Redis saves, and loads when it starts.
const snapshotFile = "dump.rdb"

// realRedis finds the program, unless the embedded Redis is to be used.
func realRedis(options Options) (string, error) {
	program, installed := findProgram([]string{"redis-server", "valkey-server"})
	if options.Embedded || !installed {
		return "", ErrEmbeddedUnbreakable
	}
	return program, nil
}

// redisRecipe runs a Redis that writes nothing to disk unasked.
func redisRecipe(program string, arguments ...string) recipe {
	return recipe{
		command: func(n *node) (*exec.Cmd, error) {
			// Sentinel insists on a file that it can rewrite.
			cmd := exec.Command(program, n.path("redis.conf"), "--bind", "127.0.0.1", "--port", strconv.Itoa(n.port), "--dir", n.dir,
				"--save", "", "--appendonly", "no", "--maxclients", "100000", "--tcp-backlog", "4096", "--repl-diskless-sync", "no")
			cmd.Args, cmd.Env = append(cmd.Args, arguments...), serverEnvironment(plainLocale)
			return cmd, os.WriteFile(n.path("redis.conf"), nil, 0o600)
		},
		serves: func(ctx context.Context, n *node) (bool, error) {
			return true, withRedis(n, func(client *redis.Client) error {
				info, err := redisInfo(ctx, client, "server")
				if err == nil && filepath.Base(filepath.Dir(info["config_file"])) != filepath.Base(n.dir) {
					return errPortTaken
				}
				return errors.Join(err, client.Ping(ctx).Err()) // PING fails while a snapshot loads
			})
		},
		connect: func(ctx context.Context, nodes []*node) (*Service, error) {
			return openGroup(len(nodes), func(i int) (*Service, error) { return connectRedis(ctx, "redis://"+nodes[i].host(), nil) })
		},
	}
}

func startRedis(ctx context.Context, options Options, breakages []Breakage) (*Service, error) {
	program, err := realRedis(options)
	if err != nil && len(breakages) == 0 {
		return startEmbedded(ctx)
	}
	if err != nil {
		return nil, err
	}
	d, err := deploy(ctx, redisRecipe(program), 1)
	if err != nil {
		return nil, err
	}
	var snapshot []byte
	var replicated *replicated
	if slices.Contains(breakages, Failover) {
		if replicated, err = replicateRedis(ctx, d, program); err != nil {
			d.close()
			return nil, err
		}
	}
	service := d.service(breakages, func(ctx context.Context, breakage Breakage) (string, error) {
		if breakage == Failover {
			story := "the primary was killed, and Sentinel promoted its replica"
			if replicated.frozen {
				story = "the primary was killed, and Sentinel promoted a replica that had not received the last writes"
			}
			return story, replicated.failOver(ctx)
		}
		if replicated != nil {
			replicated.dropReplica()
		}
		return restartRedis(ctx, d, d.nodes[0], snapshot)
	})
	if replicated != nil {
		replicated.publish(service, "redis://"+replicated.front.Address())
	}
	if len(breakages) > 0 {
		service.Persist = d.inTurn(func(ctx context.Context) error {
			err := withRedis(d.nodes[0], func(client *redis.Client) error { return client.Save(ctx).Err() })
			if err == nil {
				snapshot, err = os.ReadFile(d.nodes[0].path(snapshotFile))
			}
			return d.nodes[0].blameRoom(err)
		})
	}
	return service, nil
}

// restartRedis lets the node find the snapshot, or nothing: not what it saved for
// a replica or at an earlier death.
func restartRedis(ctx context.Context, d *deployment, n *node, snapshot []byte) (string, error) {
	n.kill()
	story, err := "one server was killed and came back empty", os.Remove(n.path(snapshotFile))
	if snapshot != nil {
		story, err = "the server was killed and came back with its last snapshot", os.WriteFile(n.path(snapshotFile), snapshot, 0o600)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if err := n.start(ctx); err != nil {
		return "", err
	}
	return story, d.reconnect(ctx)
}

func withRedis(n *node, do func(*redis.Client) error) error {
	client := redis.NewClient(ownOptions(n))
	defer func() { _ = client.Close() }()
	return do(client)
}

func ownOptions(n *node) *redis.Options {
	return &redis.Options{
		Addr: n.host(), Protocol: 2, DisableIdentity: true,
		ReadTimeout: redisconn.Timeout, ContextTimeoutEnabled: true, MaxRetries: -1, DialerRetries: 1,
	}
}
