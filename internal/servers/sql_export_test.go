package servers

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/lockbench/lockbench/strategies"
)

// StartSQLHost starts a server to be a guest of: with TLS, and a socket in dir.
func StartSQLHost(ctx context.Context, kind strategies.Server, certificate, key []byte) (_ *Service, dir string, err error) {
	k := mysqlKind()
	if kind == strategies.Postgres {
		k = postgresKind()
	}
	install := k.install
	k.install = func(ctx context.Context, node *sqlNode) error {
		if err := install(ctx, node); err != nil {
			return err
		}
		dir = node.dir
		certificateFile, keyFile := node.path("tls.crt"), node.path("tls.key")
		err := errors.Join(os.WriteFile(certificateFile, certificate, 0o600), os.WriteFile(keyFile, key, 0o600))
		extra := []string{"--ssl-cert=" + certificateFile, "--ssl-key=" + keyFile, "--socket=" + node.path("sock")}
		if kind == strategies.Postgres && err == nil {
			extra = []string{"--ssl=on", "--ssl_cert_file=" + certificateFile, "--ssl_key_file=" + keyFile, "-k", dir}
			_, err = handToOrdinaryUser(certificateFile, keyFile)
		}
		command := node.command
		node.command = func() *exec.Cmd {
			cmd := command()
			cmd.Args = append(cmd.Args, extra...)
			return cmd
		}
		return err
	}
	service, _, err := k.start(ctx)
	return service, dir, err
}
