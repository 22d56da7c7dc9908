package servers

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// serverVariable matches the variables with which users configure their own servers.
// A private server must not read them.
var serverVariable = regexp.MustCompile(
	`^(PG|MYSQL|MARIADB|ETCD_|(JAVA_TOOL_OPTIONS|JDK_JAVA_OPTIONS|_JAVA_OPTIONS|NOTIFY_SOCKET)=)`)

// plainLocale is installed everywhere. Redis 8 and PostgreSQL exit on a locale that is not.
const plainLocale = "LC_ALL=C"

// run makes the command of a private server or of its installer, which works in the node's folder.
// The variable, unless it is empty, is added to its environment.
func (n *node) run(variable, program string, arguments ...string) *exec.Cmd {
	cmd := exec.Command(program, arguments...)
	cmd.Dir = n.dir
	cmd.Env = append(slices.DeleteFunc(os.Environ(), serverVariable.MatchString), plainLocale, variable)
	return cmd
}

// postgresClientVariable matches those that can keep a client from a private PostgreSQL,
// or send it to another server, whatever its address says.
var postgresClientVariable = regexp.MustCompile(`^PG(SERVICE|SSL|GSS|REQUIRE|M(IN|AX)PROTOCOLVERSION=|` +
	`(HOSTADDR|OPTIONS|CHANNELBINDING|TARGETSESSIONATTRS|CONNECT_TIMEOUT|TZ)=)`)

// postgresClients takes those variables out of this process while it runs a
// private PostgreSQL, and so out of the workers, adapters, services and commands that it
// starts. No address can do that: neither libpq nor pgx lets one cancel PGSERVICE.
var postgresClients struct {
	sync.Mutex
	// private and given count the servers in use. A given one may need the variables.
	private, given int
	hidden         []string
}

// usePostgres adds a server to one of those counts, until done is called, once.
func usePostgres(count *int) (done func()) {
	countPostgres(count, 1)
	return func() { countPostgres(count, -1) }
}

func countPostgres(count *int, change int) {
	clients := &postgresClients
	clients.Lock()
	defer clients.Unlock()
	*count += change
	if clients.private == 0 || clients.given > 0 {
		for _, variable := range clients.hidden {
			name, value, _ := strings.Cut(variable, "=")
			_ = os.Setenv(name, value) // it was there before, so it is valid
		}
		clients.hidden = nil
		return
	}
	for _, variable := range os.Environ() {
		if postgresClientVariable.MatchString(variable) {
			name, _, _ := strings.Cut(variable, "=")
			_ = os.Unsetenv(name)
			clients.hidden = append(clients.hidden, variable)
		}
	}
}
