package servers

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const mysqlMissing = NotAtHand("no MySQL or MariaDB server is installed; install mariadb-server or mysql-server, or give --mysql")

// mysqlAccount runs at every start of every node, so each statement can be repeated, and
// none is for a replica to follow.
const mysqlAccount = `SET sql_log_bin = 0;
CREATE DATABASE IF NOT EXISTS lockbench;
CREATE USER IF NOT EXISTS lockbench@'127.0.0.1' IDENTIFIED BY '%s';
GRANT ALL ON *.* TO lockbench@'127.0.0.1' WITH GRANT OPTION;
`

// mysqlAddress turns TLS off for the clients that would otherwise insist on it.
func mysqlAddress(hostPort, password string) string {
	return "mysql://lockbench:" + password + "@" + hostPort + "/lockbench?ssl-mode=DISABLED"
}

// An installedMySQL is Oracle's MySQL, or MariaDB if it has an installer script.
type installedMySQL struct {
	program, installer string
	// usesOlderWords means that it says master and slave, and not source and replica.
	usesOlderWords bool
}

func (m installedMySQL) isMariaDB() bool { return m.installer != "" }

// beforeMySQL8026 matches the --version of a MySQL that has not renamed its replication.
var beforeMySQL8026 = regexp.MustCompile(`Ver (5\.|8\.0\.(1?\d|2[0-5])\b)`)

func findMySQL(ctx context.Context) (installedSQL, error) {
	// MariaDB also answers to mysqld, so that name first lets PATH choose between the two.
	program, installed := findProgram([]string{"mysqld", "mariadbd"},
		"/usr/sbin/mariadbd", "/usr/sbin/mysqld", "/usr/libexec/mariadbd", "/usr/libexec/mysqld",
		"/usr/local/mysql/bin/mysqld", "/opt/homebrew/opt/mariadb*/bin/mariadbd", "/opt/homebrew/opt/mysql*/bin/mysqld")
	if !installed {
		return nil, mysqlMissing
	}
	version, err := exec.CommandContext(ctx, program, "--no-defaults", "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("%s --version: %w", program, err)
	}
	if !bytes.Contains(version, []byte("MariaDB")) {
		return installedMySQL{program: program, usesOlderWords: beforeMySQL8026.Match(version)}, nil
	}
	script, installed := findMariaDBInstaller(program)
	if !installed {
		return nil, NotAtHand("mariadb-install-db is missing; install mariadb-server, or give --mysql")
	}
	return installedMySQL{program: program, installer: script, usesOlderWords: true}, nil
}

func (m installedMySQL) command(n *node, arguments ...string) *exec.Cmd {
	// Drivers use TLS wherever it is offered, and check cannot read it. MySQL offers it if it has made
	// itself a certificate, and MariaDB from 11.4 unless told not to.
	cmd := exec.Command(m.program, "--no-defaults", "--datadir="+n.path("data"),
		"--loose-auto-generate-certs=OFF", "--loose-skip-ssl")
	cmd.Args = append(cmd.Args, arguments...)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--user=root")
	}
	cmd.Dir, cmd.Env = n.dir, serverEnvironment(plainLocale, "TMPDIR="+n.dir)
	return cmd
}

func (m installedMySQL) replication(login sqlLogin) sqlReplication { return mysqlReplication{m, login} }

func (m installedMySQL) recipe(password string, replicated bool) recipe {
	return recipe{
		install: func(ctx context.Context, n *node) error {
			if err := os.WriteFile(n.path("account.sql"), fmt.Appendf(nil, mysqlAccount, password), 0o600); err != nil {
				return err
			}
			if !m.isMariaDB() {
				return runInstaller(ctx, m.command(n, "--initialize"))
			}
			// The script splits paths at spaces, and given --user it would change the
			// owner of files of the installation.
			installer := exec.Command(m.installer, "--no-defaults", "--datadir=./data", "--skip-test-db", "--skip-name-resolve", "--auth-root-authentication-method=socket")
			installer.Dir, installer.Env = n.dir, serverEnvironment(plainLocale, "TMPDIR=.")
			return runInstaller(ctx, installer)
		},
		command: func(n *node) (*exec.Cmd, error) {
			cmd := m.command(n, "--bind-address=127.0.0.1", "--port="+strconv.Itoa(n.port), "--socket=", "--skip-name-resolve",
				"--pid-file="+n.path("pid"), "--init-file="+n.path("account.sql"), "--loose-mysqlx=OFF")
			if replicated {
				cmd.Args = append(cmd.Args, m.replicationArguments(n)...)
			}
			return cmd, nil
		},
	}
}

func findMariaDBInstaller(server string) (string, bool) {
	base := filepath.Dir(filepath.Dir(server))
	return findProgram([]string{
		filepath.Join(base, "bin", "mariadb-install-db"), filepath.Join(base, "scripts", "mariadb-install-db"),
		"mariadb-install-db", "mysql_install_db",
	})
}
