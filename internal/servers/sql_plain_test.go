package servers_test

import (
	"net/url"
	"testing"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
)

// Most drivers use TLS wherever it is offered, and check cannot read what they then send.
// Only newer servers than Debian's offer it unasked, so scripts/test-servers.sh runs this too.
func TestADriverWithItsDefaultsTalksPlainlyToAPrivateMySQL(t *testing.T) {
	t.Parallel()
	service := servertest.StartBreakable(t, strategies.MySQL, servers.Restart)
	address, err := url.Parse(service.Addresses[0])
	must(t, err)
	address.RawQuery = "ssl-mode=PREFERRED"
	expectPlain := func() {
		t.Helper()
		pool, err := sqlconn.MySQL.Open(t.Context(), sqlconn.Config{Address: address.String()})
		must(t, err)
		var name, cipher string
		must(t, pool.With(t.Context(), func(session *sqlconn.Session) error {
			return session.Row(t.Context(), "SHOW SESSION STATUS LIKE 'Ssl_cipher'").Scan(&name, &cipher)
		}), pool.Close())
		if cipher != "" {
			t.Errorf("the session is encrypted with %s", cipher)
		}
	}
	expectPlain()
	undergo(t, service, servers.Restart)
	expectPlain()
}
