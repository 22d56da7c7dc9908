package zkconn

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/lockbench/lockbench/internal/conn/hostlist"
)

// Parse reads a connect string, whose Path is the chroot. Its errors never quote it.
func Parse(address string) (hostlist.List, error) {
	list, err := hostlist.Parse(address, "2181")
	switch {
	case err != nil:
	case !slices.Contains([]string{"", "zk", "zookeeper"}, list.Scheme):
		err = errors.New("its scheme is not zk://")
	case list.Path != "" && (path.Clean(list.Path) != list.Path || strings.ContainsFunc(list.Path, unicode.IsControl)):
		err = errors.New("its chroot is not a plain path")
	default:
		list.Scheme = ""
		return list, nil
	}
	return hostlist.List{}, fmt.Errorf(
		"not a ZooKeeper address: %w; write [user:password@]host:port,host:port[/chroot]", err)
}
