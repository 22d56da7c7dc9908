package servers

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

const mysqlMissing = NotAtHand("no MySQL or MariaDB server is installed; install mariadb-server or mysql-server, or give --mysql")

// mysqlAccount runs at every start, so each statement can be repeated.
const mysqlAccount = `CREATE DATABASE IF NOT EXISTS lockbench;
CREATE USER IF NOT EXISTS lockbench@'127.0.0.1' IDENTIFIED BY '%s';
GRANT ALL ON *.* TO lockbench@'127.0.0.1' WITH GRANT OPTION;
`

// mysqlAddress turns TLS off: where the server offers it unasked, it would slow this one lock alone.
func mysqlAddress(n *node, password string) string {
	return "mysql://lockbench:" + password + "@" + n.host() + "/lockbench?ssl-mode=DISABLED"
}

func mysqlRecipe(ctx context.Context, password string) (recipe, error) {
	// MariaDB also answers to mysqld, so that name first lets PATH choose between the two.
	program, installed := findProgram([]string{"mysqld", "mariadbd"},
		"/usr/sbin/mariadbd", "/usr/sbin/mysqld", "/usr/libexec/mariadbd", "/usr/libexec/mysqld",
		"/usr/local/mysql/bin/mysqld", "/opt/homebrew/opt/mariadb*/bin/mariadbd", "/opt/homebrew/opt/mysql*/bin/mysqld")
	if !installed {
		return recipe{}, mysqlMissing
	}
	version, err := exec.CommandContext(ctx, program, "--no-defaults", "--version").Output()
	if err != nil {
		return recipe{}, fmt.Errorf("%s --version: %w", program, err)
	}
	isMariaDB := bytes.Contains(version, []byte("MariaDB"))
	script, installed := findMariaDBInstaller(program)
	if isMariaDB && !installed {
		return recipe{}, NotAtHand("mariadb-install-db is missing; install mariadb-server, or give --mysql")
	}
	server := func(n *node, arguments ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--no-defaults", "--datadir=" + n.path("data")}, arguments...)...)
		if os.Geteuid() == 0 {
			cmd.Args = append(cmd.Args, "--user=root")
		}
		cmd.Dir, cmd.Env = n.dir, serverEnvironment(plainLocale, "TMPDIR="+n.dir)
		return cmd
	}
	return recipe{
		install: func(ctx context.Context, n *node) error {
			if err := os.WriteFile(n.path("account.sql"), fmt.Appendf(nil, mysqlAccount, password), 0o600); err != nil {
				return err
			}
			if !isMariaDB {
				return runInstaller(ctx, server(n, "--initialize"))
			}
			// The script splits paths at spaces, and given --user it would change the
			// owner of files of the installation.
			installer := exec.Command(script, "--no-defaults", "--datadir=./data", "--skip-test-db", "--skip-name-resolve", "--auth-root-authentication-method=socket")
			installer.Dir, installer.Env = n.dir, serverEnvironment(plainLocale, "TMPDIR=.")
			return runInstaller(ctx, installer)
		},
		command: func(n *node) (*exec.Cmd, error) {
			return server(n, "--bind-address=127.0.0.1", "--port="+strconv.Itoa(n.port), "--socket=", "--skip-name-resolve",
				"--pid-file="+n.path("pid"), "--init-file="+n.path("account.sql"), "--loose-mysqlx=OFF"), nil
		},
	}, nil
}

func findMariaDBInstaller(server string) (string, bool) {
	base := filepath.Dir(filepath.Dir(server))
	return findProgram([]string{
		filepath.Join(base, "bin", "mariadb-install-db"), filepath.Join(base, "scripts", "mariadb-install-db"),
		"mariadb-install-db", "mysql_install_db",
	})
}
