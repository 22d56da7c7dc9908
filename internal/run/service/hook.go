package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/hook"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
	"github.com/lockbench/lockbench/strategies"
)

const longestOutput = 64 << 10

// A count may come as redis-cli shows it on a terminal, or as a JSON string.
var countPattern = regexp.MustCompile(`^(?:\(integer\) )?"?([+-]?\d+)"?$`)

// runHook runs a command for its effect, and discards what it prints.
func runHook(ctx context.Context, command []string) ([]byte, error) { return hook.Run(ctx, command, 0) }

// readCount runs a command that prints one integer. It may be negative, as the stock
// of a shop that has oversold.
func readCount(ctx context.Context, command []string) (int64, error) {
	raw, err := hook.Run(ctx, command, longestOutput)
	if err != nil {
		return 0, err
	}
	output := strings.TrimSpace(strings.TrimPrefix(string(raw), "\uFEFF"))
	if match := countPattern.FindStringSubmatch(output); match != nil {
		if n, err := strconv.ParseInt(match[1], 10, 64); err == nil {
			return n, nil
		}
	}
	mask := usercommand.NewMask(command)
	printed := "nothing"
	if output != "" {
		printed = mask.Quote(output)
	}
	return 0, fmt.Errorf("%s printed %s; it must print one integer and no heading (mysql -N, psql -At)",
		mask.Text(filepath.Base(command[0])), printed)
}

// setupWithin allows for a framework's migrations.
const setupWithin = 10 * time.Minute

// setUp runs --setup once. A trial that breaks a server gets a new and empty one, so it runs
// again if it names that server.
func (s *Site) setUp(ctx context.Context) error {
	isNew := func(kind strategies.Server) bool { return s.setUpOn[kind] != s.setting.Servers[kind] }
	if s.Setup == nil || s.setUpOn != nil && !slices.ContainsFunc(named(s.Setup), isNew) {
		return nil
	}
	s.setting.tell("running --setup")
	if _, err := hook.RunWithin(ctx, setupWithin, s.direct.fill(s.Setup), 0); err != nil {
		return s.blame("--setup", err)
	}
	s.setUpOn = map[strategies.Server]*servers.Service{}
	maps.Copy(s.setUpOn, s.setting.Servers)
	return nil
}

// blame is the error of a command, after its flag if it has one, without the secrets that it may have printed.
func (s *Site) blame(flag string, err error) error {
	mask := usercommand.NewMask(nil, s.direct.addresses()...)
	return errors.New(display.Join(": ", flag, s.private(mask.Text(err.Error()))))
}
