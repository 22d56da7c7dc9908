package servers_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
)

// usersSettings are meant for other servers, and each would break a private one or its clients.
var usersSettings = []string{
	"LANG=xx_XX.UTF-8",
	"LC_ALL=xx_XX.UTF-8",
	"LC_COLLATE=xx_XX.UTF-8",
	"PGSSLROOTCERT=system",
	"PGSSLCERT=/absent.crt",
	"PGSERVICE=production",
	"PGTARGETSESSIONATTRS=standby",
	"PGCHANNELBINDING=require",
	"PGREQUIREAUTH=gss",
	"PGOPTIONS=-c absent=1",
	"PGTZ=Nowhere/Town",
	"PGPORT=none",
	"PGDATESTYLE=none",
	"PGCLIENTENCODING=none",
	"MYSQL_PWD=another",
	"MYSQLD_BOOTSTRAP=/absent",
}

// The test runs in a process of its own, so that the others can run beside it.
func TestPrivateServersStartWhateverTheUsersEnvironment(t *testing.T) {
	const inChild = "LOCKBENCH_TEST_ENVIRONMENT"
	if os.Getenv(inChild) == "" {
		t.Parallel()
		child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = slices.Concat(os.Environ(), usersSettings, []string{inChild + "=1"})
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		} else if strings.Contains(string(output), "missing:") {
			servertest.Missing(t, string(output))
		}
		return
	}
	t.Cleanup(func() {
		if os.Getenv("PGSERVICE") != "production" {
			t.Error("the user's variables were not put back")
		}
	})
	for _, kind := range []strategies.Server{strategies.Redis, strategies.MySQL, strategies.Postgres} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			must(t, servertest.StartReal(t, kind).Ping(t.Context()))
			if kind == strategies.Postgres && os.Getenv("PGSSLROOTCERT") != "" {
				t.Error("a service or a command would inherit PGSSLROOTCERT")
			}
		})
	}
}
