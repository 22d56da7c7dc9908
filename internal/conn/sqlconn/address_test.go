package sqlconn

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/sys/secret"
)

func clearEnvironment(t testing.TB) {
	t.Setenv("HOME", t.TempDir())
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") || name == "MYSQL_PWD" {
			t.Setenv(name, "")
		}
	}
}

var mysqlForms = map[string]string{
	" mysql://ann:pw@db:3307/shop\n":                 "mysql://ann:pw@db:3307/shop",
	"MariaDB://ann:pw@db/shop":                       "mysql://ann:pw@db:3306/shop",
	"mysql+pymysql://ann:p%2Fw@[::1]/shop":           "mysql://ann:p%2Fw@[::1]:3306/shop",
	"mysql://ann:p@w@db/shop":                        "mysql://ann:p%40w@db:3306/shop",
	"jdbc:mysql://db/shop?user=ann&password=pw":      "mysql://ann:pw@db:3306/shop",
	"ann:pw@db:3307/shop":                            "mysql://ann:pw@db:3307/shop",
	"ann:p@/%w?@tcp(db:3307)/shop?parseTime=true":    "mysql://ann:p%40%2F%25w%3F@db:3307/shop?parseTime=true",
	"mysql://ann:pw@tcp(db)/shop":                    "mysql://ann:pw@db:3306/shop",
	"ann:pw@/shop":                                   "mysql://ann:pw@127.0.0.1:3306/shop",
	"ann@unix(/run/my.sock)/shop":                    "mysql://ann@localhost/shop?socket=%2Frun%2Fmy.sock",
	"mysql://ann@localhost/shop?socket=/run/my.sock": "mysql://ann@localhost/shop?socket=%2Frun%2Fmy.sock",

	"ann@tcp(db)/shop?tls=true&charset=utf8mb4,utf8": "" +
		"mysql://ann@db:3306/shop?charset=utf8mb4%2Cutf8&ssl-mode=VERIFY_IDENTITY",

	"mysql://ann@db/shop?ssl-mode=verify_ca":            "mysql://ann@db:3306/shop?ssl-mode=VERIFY_CA",
	"jdbc:mysql://ann@db/shop?useSSL=false":             "mysql://ann@db:3306/shop?ssl-mode=DISABLED",
	"jdbc:mysql://ann@db/shop?serverTimezone=UTC&tls=0": "mysql://ann@db:3306/shop?ssl-mode=DISABLED",
}

var postgresForms = map[string]string{
	" postgresql://ann:pw@db:5433/shop\n":                "postgres://ann:pw@db:5433/shop",
	"ann:p@w@db/shop":                                    "postgres://ann:p%40w@db:5432/shop",
	"jdbc:postgresql://[::1]/shop?user=ann&password=p+w": "postgres://ann:p+w@[::1]:5432/shop",
	`host=db user = ann password='p \'w' dbname=shop`:    "postgres://ann:p%20%27w@db:5432/shop",

	"host=db user=ann options='-c search_path=a' sslmode=prefer": "" +
		"postgres://ann@db:5432/?options=-c%20search_path%3Da&sslmode=prefer",

	"postgres://ann@a,b:5433/shop":           "postgres://ann@a:5432,b:5433/shop",
	"postgres://ann@%2Frun%2Fpg/shop":        "postgres://ann@/shop?host=%2Frun%2Fpg&port=5432",
	"postgres:///shop?host=/run/pg&user=ann": "postgres://ann@/shop?host=%2Frun%2Fpg&port=5432",
}

func TestAddressesAreTakenAsUsualClientsSpellThem(t *testing.T) {
	clearEnvironment(t)
	for dialect, forms := range map[*Dialect]map[string]string{&MySQL: mysqlForms, &Postgres: postgresForms} {
		for typed, want := range forms {
			if got, err := dialect.Normalize(typed, false); got != want || err != nil {
				t.Errorf("%q became %q, %v; want %q", typed, got, err, want)
			}
		}
	}
}

func TestWhatTheEnvironmentSuppliesTravelsWithTheAddress(t *testing.T) {
	clearEnvironment(t)
	passfile := filepath.Join(t.TempDir(), "pgpass")
	if err := os.WriteFile(passfile, []byte("db:5433:shop:ann:filed\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"PGPASSFILE": passfile, "PGUSER": "ann", "PGDATABASE": "shop", "PGSSLMODE": "require", "MYSQL_PWD": "pw",
	} {
		t.Setenv(name, value)
	}
	for _, c := range []struct {
		dialect     Dialect
		typed, want string
	}{
		{Postgres, "db:5433", "postgres://ann:filed@db:5433/shop?sslmode=require"},
		{Postgres, "/run/pg/.s.PGSQL.5433", "postgres://ann@/shop?host=%2Frun%2Fpg&port=5433&sslmode=require"},
		{MySQL, "db:3307/shop", "mysql://" + account(loginName(), "pw").String() + "@db:3307/shop"},
	} {
		if got, err := c.dialect.Normalize(c.typed, false); got != c.want || err != nil {
			t.Errorf("%q became %q, %v; want %q", c.typed, got, err, c.want)
		}
	}
}

func TestABadAddressIsExplainedAndNeverQuoted(t *testing.T) {
	clearEnvironment(t)
	for dialect, cases := range map[*Dialect]map[string]error{
		&MySQL: {
			"db:3306": errNoDatabase, "mysql://ann:secret@db/": errNoDatabase, "ann:secret@tcp(db)": errNoDatabase,
			"/run/mysqld/mysqld.sock":                  errNoDatabase,
			"mysql://ann:12/secret@db/shop":            errMySQLAddress,
			"mysql://ann:12/secret@db":                 errMySQLAddress,
			"mysql://ann:12/a?secret@db/shop":          errMySQLAddress,
			"mysql://ann:%secret@db/shop":              errMySQLAddress,
			"mysql://ann:secret@db:99999/shop":         errMySQLAddress,
			"postgres://ann:secret@db/shop":            errMySQLAddress,
			"mysql://ann:secret@db/shop?ssl-mode=sure": errSSLMode,
		},
		&Postgres: {
			"postgres://ann:12/secret@db/shop":       errPostgresAddress,
			"postgres://ann:12/a?secret=@db/shop":    errPostgresAddress,
			"postgres://ann:secret@db:port/shop":     errPostgresAddress,
			"host=db password=my secret":             errPostgresAddress,
			"host=db password='secret":               errPostgresAddress,
			"mysql://ann:secret@db/shop":             errPostgresAddress,
			"postgres://ann:secret@db/?sslmode=sure": errPostgresAddress,
			"host=db sslrootcert=/no/such/file":      os.ErrNotExist,
		},
	} {
		for typed, want := range cases {
			if got, err := dialect.Normalize(typed, false); !errors.Is(err, want) ||
				strings.Contains(err.Error(), "secret") {
				t.Errorf("%q gave %q, %v", typed, got, err)
			}
		}
	}
}

func TestOnlyOneTCPServerWithoutAVerifiedNameIsRerouted(t *testing.T) {
	for address, want := range map[string]string{
		"mysql://ann:pw@db:3306/shop?ssl-mode=VERIFY_CA":       "mysql://ann:pw@before-db:3306/shop?ssl-mode=VERIFY_CA",
		"postgres://ann:pw@db:5432/shop":                       "postgres://ann:pw@before-db:5432/shop",
		"mysql://ann@db:3306/shop?ssl-mode=VERIFY_IDENTITY":    "",
		"mysql://ann@localhost/shop?socket=%2Fmy.sock":         "",
		"postgres://ann@db:5432/shop?sslmode=verify-full":      "",
		"postgres://ann@a:5432,b:5432/shop":                    "",
		"postgres://ann@/shop?host=%2Frun%2Fpostgres&port=543": "",
	} {
		got, err := Reroute(address, func(hostPort string) (string, error) { return "before-" + hostPort, nil })
		if got != want || errors.Is(err, ErrNoProxy) != (want == "") {
			t.Errorf("%q became %q, %v", address, got, err)
		}
	}
}

func TestANamespaceThatIsNotAPlainNameIsRefused(t *testing.T) {
	for _, namespace := range []string{"a; DROP", "Upper", strings.Repeat("n", 60)} {
		if name, err := Table(namespace, "stock"); err == nil {
			t.Errorf("got the table %q", name)
		}
	}
}

// Workers normalize again, and must arrive at the same server and account.
func fuzzNormalize(f *testing.F, dialect Dialect, seeds map[string]string) {
	clearEnvironment(f)
	for typed := range seeds {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if lower := strings.ToLower(typed); strings.Contains(lower, "file") || strings.Contains(lower, "cert") ||
			strings.Contains(lower, "key") || strings.Contains(lower, "-ca=") {
			t.Skip("such options open files")
		}
		normal, err := dialect.Normalize(typed, false)
		if err != nil {
			return
		}
		if again, err := dialect.Normalize(normal, false); again != normal || err != nil {
			t.Fatalf("%q became %q and then %q, %v", typed, normal, again, err)
		}
		if login, _, _ := strings.Cut(secret.ShownAddress(normal),
			"@"); strings.Count(strings.TrimSuffix(login, ":"+secret.Mask), ":") != 1 {
			t.Fatalf("%q is shown as %q", typed, secret.ShownAddress(normal))
		}
	})
}

func FuzzMySQLAddress(f *testing.F)    { fuzzNormalize(f, MySQL, mysqlForms) }
func FuzzPostgresAddress(f *testing.F) { fuzzNormalize(f, Postgres, postgresForms) }
