package servers

import (
	"os"
	"slices"
	"strings"
	"sync"
)

// serverVariables are the prefixes of the variables with which users configure their
// own servers. A private server must not read them.
var serverVariables = []string{
	"PG", "MYSQL", "MARIADB", "ETCD_", "JAVA_TOOL_OPTIONS=", "JDK_JAVA_OPTIONS=", "_JAVA_OPTIONS=", "NOTIFY_SOCKET=",
}

// plainLocale is installed everywhere. Redis 8 and PostgreSQL exit on a locale that is not.
const plainLocale = "LC_ALL=C"

// serverEnvironment is the environment of a private server or of its installer.
func serverEnvironment(extra ...string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool { return startsWithAny(variable, serverVariables) })
	return append(inherited, extra...)
}

func startsWithAny(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// postgresClientVariables are the prefixes of the variables that can keep a client from
// a private PostgreSQL, or send it to another server, whatever its address says.
var postgresClientVariables = []string{
	"PGHOSTADDR=", "PGSERVICE", "PGOPTIONS=", "PGSSL", "PGGSS", "PGREQUIRE", "PGCHANNELBINDING=", "PGTARGETSESSIONATTRS=",
	"PGMINPROTOCOLVERSION=", "PGMAXPROTOCOLVERSION=", "PGCONNECT_TIMEOUT=", "PGTZ=",
}

// A postgresEnvironment takes those variables out of this process while it runs a
// private PostgreSQL, and so out of the workers, adapters, services and commands that it
// starts. No address can do that: neither libpq nor pgx lets one cancel PGSERVICE.
type postgresEnvironment struct {
	mu sync.Mutex
	// private and given count the servers in use. A given one may need the variables.
	private, given int
	hidden         []string
}

var postgresClients postgresEnvironment

func (e *postgresEnvironment) usePrivate() (done func()) { return e.use(&e.private) }
func (e *postgresEnvironment) useGiven() (done func())   { return e.use(&e.given) }

func (e *postgresEnvironment) use(count *int) (done func()) {
	e.add(count, 1)
	return sync.OnceFunc(func() { e.add(count, -1) })
}

func (e *postgresEnvironment) add(count *int, change int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	*count += change
	if e.private == 0 || e.given > 0 {
		for _, variable := range e.hidden {
			name, value, _ := strings.Cut(variable, "=")
			_ = os.Setenv(name, value) // it was there before, so it is valid
		}
		e.hidden = nil
		return
	}
	for _, variable := range os.Environ() {
		if startsWithAny(variable, postgresClientVariables) {
			name, _, _ := strings.Cut(variable, "=")
			_ = os.Unsetenv(name)
			e.hidden = append(e.hidden, variable)
		}
	}
}
