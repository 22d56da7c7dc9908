package etcdconn

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/lockbench/lockbench/internal/conn/hostlist"
)

// Parse reads a list of endpoints, whose Scheme is then http or https. Its
// errors never quote it.
func Parse(address string) (hostlist.List, error) {
	list, err := hostlist.Parse(address, "2379")
	list.Scheme = cmp.Or(list.Scheme, "http")
	switch {
	case err != nil:
	case list.Scheme != "http" && list.Scheme != "https":
		err = errors.New("its scheme is neither http:// nor https://")
	case list.Path != "":
		err = errors.New("an endpoint has no path")
	default:
		return list, nil
	}
	return hostlist.List{}, fmt.Errorf("not an etcd address: %w; write [http[s]://][user:password@]host:port,host:port",
		err)
}
