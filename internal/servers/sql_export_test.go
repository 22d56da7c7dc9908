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
	plain := k.recipe
	k.recipe = func(ctx context.Context, password string) (recipe, error) {
		r, err := plain(ctx, password)
		command := r.command
		r.command = func(n *node) (*exec.Cmd, error) {
			dir = n.dir
			certificateFile, keyFile := n.path("tls.crt"), n.path("tls.key")
			err := errors.Join(os.WriteFile(certificateFile, certificate, 0o600), os.WriteFile(keyFile, key, 0o600))
			extra := []string{"--ssl-cert=" + certificateFile, "--ssl-key=" + keyFile, "--socket=" + n.path("sock")}
			if kind == strategies.Postgres && err == nil {
				extra = []string{"--ssl=on", "--ssl_cert_file=" + certificateFile, "--ssl_key_file=" + keyFile, "-k", dir}
				err = handToOrdinaryUser(certificateFile, keyFile)
			}
			cmd, _ := command(n)
			cmd.Args = append(cmd.Args, extra...)
			return cmd, err
		}
		return r, err
	}
	service, err := k.start(ctx, Options{}, nil)
	return service, dir, err
}
