package servers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/lockbench/lockbench/strategies"
)

// StartSQLHost starts a server to be a guest of: with TLS, and a socket in dir.
func StartSQLHost(
	ctx context.Context,
	kind strategies.Server,
	certificate, key []byte,
) (_ *Service, dir string, err error) {
	k := mysqlDriver
	if kind == strategies.Postgres {
		k = postgresDriver
	}
	find := k.find
	k.find = func(ctx context.Context, login sqlLogin, replicated bool) (sqlServer, error) {
		installed, err := find(ctx, login, replicated)
		return changedSQL{installed, func(r recipe) recipe {
			command := r.command
			r.command = func(n *node) (*exec.Cmd, error) {
				dir = n.dir
				certificateFile, keyFile := n.path("tls.crt"), n.path("tls.key")
				err := errors.Join(os.WriteFile(certificateFile, certificate, 0o600), os.WriteFile(keyFile, key, 0o600))
				extra := []string{"--ssl-cert=" + certificateFile, "--ssl-key=" + keyFile, "--socket=" + n.path("sock"),
					"--log-bin=binlog", "--server-id=1"}
				if kind == strategies.Postgres && err == nil {
					extra = []string{
						"--ssl=on",
						"--ssl_cert_file=" + certificateFile,
						"--ssl_key_file=" + keyFile,
						"-k",
						dir,
					}
					err = handToOrdinaryUser(certificateFile, keyFile)
				}
				cmd, _ := command(n)
				cmd.Args = append(cmd.Args, extra...)
				return cmd, err
			}
			return r
		}}, err
	}
	service, err := k.start(ctx, Options{}, nil)
	return service, dir, err
}

// CutReplicaOff stops replication without the primary being told.
func CutReplicaOff(service *Service) { service.replicated.link.Cut() }

type changedSQL struct {
	sqlServer
	change func(recipe) recipe
}

func (c changedSQL) recipe() recipe { return c.change(c.sqlServer.recipe()) }

// StartPgBouncer runs one until the test ends and returns its host:port, or false
// if none is installed.
func StartPgBouncer(t *testing.T, databases string) (string, bool) {
	t.Helper()
	program := findProgram("pgbouncer", "/usr/sbin/pgbouncer")
	if program == "" {
		return "", false
	}
	return startTestNode(t, recipe{
		command: func(n *node) (*exec.Cmd, error) {
			settings := fmt.Appendf(
				nil,
				"[databases]\n%s\n[pgbouncer]\n"+
					"listen_addr=127.0.0.1\nlisten_port=%s\nunix_socket_dir=\nauth_type=any\n",
				databases,
				n.port,
			)
			cmd := exec.Command(program, n.path("ini"))
			dropRoot(cmd)
			return cmd, errors.Join(os.WriteFile(n.path("ini"), settings, 0o600),
				handToOrdinaryUser(n.dir, n.path("ini")))
		},
		serves: func(_ context.Context, n *node) (bool, error) {
			conn, err := net.Dial("tcp", n.Address)
			if err != nil {
				return false, err
			}
			return true, conn.Close()
		},
	}), true
}
