package service

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// addressParts follow a server's name in a placeholder, as in {mysql_user}.
var addressParts = []string{"", "_host", "_port", "_user", "_password", "_database"}

func serverOf(name string) (kind strategies.Server, ok bool) {
	for _, kind := range servers.Kinds {
		if part, named := strings.CutPrefix(name, string(kind)); named && slices.Contains(addressParts, part) {
			return kind, true
		}
	}
	return strategies.NoServer, false
}

// fills tells whether a name in --url is filled in before the request reaches a worker.
func (s *Shop) fills(name string) bool {
	_, server := serverOf(name)
	return server || name == "port" && s.Starts()
}

// Servers lists the servers that the commands and --url name. Those of --service
// come first, in its order.
func (s *Shop) Servers() []strategies.Server {
	counting := slices.Concat(s.CountOrders, s.ListOrders, slices.Concat(s.CountStock...), s.CountPending)
	return named(slices.Concat(s.Command, s.URLs, s.Setup, s.Before, counting, s.jobWords()))
}

// Description is the flow, or an empty one for a single request.
func (s *Shop) Description() *httpshop.Flow { return cmp.Or(s.Flow, &httpshop.Flow{}) }

// jobWords are the words of all the operations that are commands.
func (s *Shop) jobWords() (words []string) {
	for _, operation := range s.Description().Operations {
		words = append(words, operation.Run...)
	}
	return words
}

// Reaches tells whether --service names a server, which strikes can then reach.
func (s *Shop) Reaches() bool { return len(named(s.Command)) > 0 }

func named(words []string) (kinds []strategies.Server) {
	placeholder.Command(words, func(name string) (string, bool) {
		if kind, ok := serverOf(name); ok && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
		return "", false
	})
	return kinds
}

// values are what placeholders are filled with.
type values map[string]string

// add describes a server. Where it has several addresses, the parts are the first's.
func (v values) add(kind strategies.Server, addresses []string) {
	name, first := string(kind), addresses[0]
	v[name] = strings.Join(addresses, ",")
	if !strings.Contains(first, "://") {
		first = "//" + first
	}
	if kind == strategies.ZooKeeper || kind == strategies.Etcd {
		first, _, _ = strings.Cut(first, ",")
	}
	u, err := url.Parse(first)
	if err != nil {
		u = &url.URL{}
	}
	v[name+"_host"], v[name+"_port"] = u.Hostname(), u.Port()
	v[name+"_user"], v[name+"_database"] = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	v[name+"_password"], _ = u.User.Password()
}

// addresses are those whose passwords must not be shown.
func (v values) addresses() (all []string) {
	for _, kind := range servers.Kinds {
		all = append(all, strings.Split(v[string(kind)], ",")...)
	}
	return all
}

// fill keeps nil as it is.
func (v values) fill(words []string) []string { return placeholder.Command(words, v.get) }

func (v values) get(name string) (string, bool) {
	value, known := v[name]
	return value, known
}
