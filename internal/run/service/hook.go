package service

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/sys/hook"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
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
	return 0, fmt.Errorf("%s printed %s; it must print one integer and no heading (mysql -N, psql -At)", mask.Text(filepath.Base(command[0])), printed)
}
