package servers

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
)

// mysqlAccount runs at every start of every node, so each statement can be repeated, and
// none is for a replica to follow.
const mysqlAccount = `SET sql_log_bin = 0;
CREATE DATABASE IF NOT EXISTS lockbench;
CREATE USER IF NOT EXISTS lockbench@'127.0.0.1' IDENTIFIED BY '%s';
GRANT ALL ON *.* TO lockbench@'127.0.0.1' WITH GRANT OPTION;
`

// A mysqlServer is Oracle's MySQL, or MariaDB if it has an installer script.
type mysqlServer struct {
	sqlLogin
	program, installer string
	// usesOlderWords means that it says master and slave, and not source and replica.
	usesOlderWords bool
	replicated     bool
}

func (m mysqlServer) isMariaDB() bool { return m.installer != "" }

// beforeMySQL8026 matches the --version of a MySQL that has not renamed its replication.
var beforeMySQL8026 = regexp.MustCompile(`Ver (5\.|8\.0\.(1?\d|2[0-5])\b)`)

func findMySQL(ctx context.Context, login sqlLogin, replicated bool) (sqlServer, error) {
	// MariaDB also answers to mysqld, so that name first lets PATH choose between the two.
	program := findProgram("mysqld", "mariadbd",
		"/usr/sbin/mariadbd", "/usr/sbin/mysqld", "/usr/libexec/mariadbd", "/usr/libexec/mysqld",
		"/usr/local/mysql/bin/mysqld",
		"/opt/homebrew/opt/mariadb*/bin/mariadbd", "/opt/homebrew/opt/mysql*/bin/mysqld")
	if program == "" {
		return nil, NotAtHand(
			"no MySQL or MariaDB server is installed; install mariadb-server or mysql-server, or give --mysql")
	}
	version, err := exec.CommandContext(ctx, program, "--no-defaults", "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("%s --version: %w", program, err)
	}
	m := mysqlServer{sqlLogin: login, program: program, replicated: replicated}
	if !bytes.Contains(version, []byte("MariaDB")) {
		m.usesOlderWords = beforeMySQL8026.Match(version)
		return m, nil
	}
	base := filepath.Dir(filepath.Dir(program))
	m.installer = findProgram(base+"/bin/mariadb-install-db", base+"/scripts/mariadb-install-db",
		"mariadb-install-db", "mysql_install_db")
	if m.installer == "" {
		return nil, NotAtHand("mariadb-install-db is missing; install mariadb-server, or give --mysql")
	}
	m.usesOlderWords = true
	return m, nil
}

func (m mysqlServer) command(n *node, arguments ...string) *exec.Cmd {
	// Drivers use TLS wherever it is offered, and check cannot read it. MySQL offers it if it has made
	// itself a certificate, and MariaDB from 11.4 unless told not to.
	cmd := n.run("TMPDIR="+n.dir, m.program, "--no-defaults", "--datadir="+n.path("data"),
		"--loose-auto-generate-certs=OFF", "--loose-skip-ssl")
	cmd.Args = append(cmd.Args, arguments...)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--user=root")
	}
	return cmd
}

func (m mysqlServer) recipe() recipe {
	return recipe{
		install: func(ctx context.Context, n *node) error {
			if !m.isMariaDB() {
				return runInstaller(ctx, m.command(n, "--initialize"))
			}
			// The script splits paths at spaces, and given --user it would change the
			// owner of files of the installation.
			return runInstaller(ctx, n.run("TMPDIR=.", m.installer, "--no-defaults", "--datadir=./data",
				"--skip-test-db", "--skip-name-resolve", "--auth-root-authentication-method=socket"))
		},
		command: func(n *node) (*exec.Cmd, error) {
			cmd := m.command(n, "--bind-address=127.0.0.1", "--port="+n.port, "--socket=", "--skip-name-resolve",
				"--pid-file="+n.path("pid"), "--init-file="+n.path("account.sql"), "--loose-mysqlx=OFF")
			cmd.Args = slices.Concat(cmd.Args, m.arguments, m.replicationArguments(n))
			return cmd, n.write("account.sql", fmt.Sprintf(mysqlAccount, m.password))
		},
	}
}
