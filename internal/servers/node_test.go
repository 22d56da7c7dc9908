package servers

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAServerThatExitsWhileStartingIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	n, err := newNode(t.Context(), recipe{
		command: func(*node) (*exec.Cmd, error) {
			return exec.Command(os.Args[0], "-test.list=^TestAServerThatExits"), nil
		},
		serves: func(context.Context, *node) (bool, error) { return false, errors.New("no answer") },
	})
	if err != nil {
		t.Fatal(err)
	}
	defer n.remove()
	expectAdvice(t, n.start(t.Context()), "before it listened on "+n.Address+"; its last lines: "+t.Name())
}

func TestAStartThatTimesOutReportsTheLastRealError(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	checks := 0
	n, err := newNode(t.Context(), recipe{
		command: func(*node) (*exec.Cmd, error) {
			cmd := exec.Command("sort") // which every system has, and which waits for its input
			_, err := cmd.StdinPipe()
			return cmd, err
		},
		serves: func(ctx context.Context, _ *node) (bool, error) {
			checks++
			if checks == 1 {
				return false, errors.New("the password is wrong")
			}
			<-ctx.Done()
			return false, ctx.Err()
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer n.remove()
	expectAdvice(t, n.start(ctx), "sort was running, but did not become usable (the password is wrong)")
}

func TestPostgresOnMacOSIsDurableOnlyWithWriteThrough(t *testing.T) {
	const mac, linux = "PostgreSQL 17.2 on aarch64-apple-darwin23.6.0", "PostgreSQL 17.2 on x86_64-pc-linux-gnu"
	for disk, want := range map[postgresDisk]bool{
		{"on", "on", "open_datasync", mac}:       false,
		{"on", "on", "fsync_writethrough", mac}:  true,
		{"on", "off", "fsync_writethrough", mac}: false,
		{"on", "on", "fdatasync", linux}:         true,
	} {
		if durable, settings := disk.durability(); durable != want ||
			strings.Contains(settings, disk.method) != (disk.build == mac) {
			t.Errorf("%v: durable is %v, with %q", disk, durable, settings)
		}
	}
	for system, want := range map[string]bool{"darwin": true, "linux": false} {
		arguments := postgresArguments("1", system)
		if slices.Contains(arguments, "wal_sync_method=fsync_writethrough") != want {
			t.Errorf("on %s the arguments are %q", system, arguments)
		}
	}
}

func TestMySQLsOlderWordsAreUsedUpTo8025(t *testing.T) {
	for version, want := range map[string]bool{
		"5.7.20": true, "8.0.4-rc": true, "8.0.25": true,
		"8.0.26": false, "8.0.40-0ubuntu0": false, "8.4.2": false, "9.6.0": false,
	} {
		got := beforeMySQL8026.MatchString("/usr/sbin/mysqld  Ver " + version + " for Linux on x86_64")
		if got != want {
			t.Errorf("%s: %v", version, got)
		}
	}
}

func TestAMissingTemporaryFolderIsNamed(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	_, err := newNode(t.Context(), recipe{})
	expectAdvice(t, err, "set TMPDIR")
}
