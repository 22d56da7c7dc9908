package servers

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

const mysqlMissing = NotAtHand("no MySQL or MariaDB server is installed; install mariadb-server or mysql-server, or give --mysql")

// mysqlAccount runs at every start, so each statement can be repeated.
const mysqlAccount = `CREATE DATABASE IF NOT EXISTS lockbench;
CREATE USER IF NOT EXISTS lockbench@'127.0.0.1' IDENTIFIED BY '%s';
GRANT ALL ON *.* TO lockbench@'127.0.0.1' WITH GRANT OPTION;
`

func installMySQL(ctx context.Context, node *sqlNode) error {
	// MariaDB also answers to mysqld, so that name first lets PATH choose between the two.
	program, installed := findProgram([]string{"mysqld", "mariadbd"},
		"/usr/sbin/mariadbd", "/usr/sbin/mysqld", "/usr/libexec/mariadbd", "/usr/libexec/mysqld",
		"/usr/local/mysql/bin/mysqld", "/opt/homebrew/opt/mariadb*/bin/mariadbd", "/opt/homebrew/opt/mysql*/bin/mysqld")
	if !installed {
		return mysqlMissing
	}
	version, err := exec.CommandContext(ctx, program, "--no-defaults", "--version").Output()
	if err != nil {
		return fmt.Errorf("%s --version: %w", program, err)
	}
	if err := os.WriteFile(node.path("account.sql"), fmt.Appendf(nil, mysqlAccount, node.password), 0o600); err != nil {
		return err
	}
	command := func(program string, arguments ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--no-defaults"}, arguments...)...)
		cmd.Dir, cmd.Env = node.dir, append(os.Environ(), "TMPDIR="+node.dir)
		return cmd
	}
	common := []string{"--datadir=" + node.path("data")}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	serving := slices.Concat(common, []string{
		"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(node.port), "--socket=", "--skip-name-resolve",
		"--pid-file=" + node.path("pid"), "--init-file=" + node.path("account.sql"),
	})

	var installer *exec.Cmd
	if bytes.Contains(version, []byte("MariaDB")) {
		script, installed := findMariaDBInstaller(program)
		if !installed {
			return NotAtHand("mariadb-install-db is missing; install mariadb-server, or give --mysql")
		}
		// The script splits paths at spaces, and given --user it would change the
		// owner of files of the installation.
		installer = command(script, "--datadir=./data", "--skip-test-db", "--skip-name-resolve", "--auth-root-authentication-method=socket")
		installer.Env = append(installer.Env, "TMPDIR=.")
	} else {
		installer = command(program, append(common, "--initialize")...)
		serving = append(serving, "--loose-mysqlx=OFF")
	}
	// Where the server offers TLS unasked, it would slow this one lock alone.
	node.address = "mysql://lockbench:" + node.password + "@" + loopback(node.port) + "/lockbench?ssl-mode=DISABLED"
	node.command = func() *exec.Cmd { return command(program, serving...) }
	return runInstaller(ctx, installer)
}

func findMariaDBInstaller(server string) (string, bool) {
	base := filepath.Dir(filepath.Dir(server))
	return findProgram([]string{
		filepath.Join(base, "bin", "mariadb-install-db"), filepath.Join(base, "scripts", "mariadb-install-db"),
		"mariadb-install-db", "mysql_install_db",
	})
}
