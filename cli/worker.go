package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/catalog"
	"github.com/lockbench/lockbench/internal/crew"
	"github.com/lockbench/lockbench/internal/wire"
	"github.com/lockbench/lockbench/internal/worker"
)

func localCrew() crew.Local { return crew.Local{Arguments: []string{"worker", "--stdio"}} }

func newWorkerCommand(known catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:    "worker",
		Hidden: true,
		Args:   noArguments,
		RunE: func(*cobra.Command, []string) error {
			return couldNotRun(serveParent(known))
		},
	}
	cmd.Flags().Bool("stdio", false, "serve the process that started this one")
	return cmd
}

func serveParent(known catalog.Catalog) error {
	conn := wire.NewConn(os.Stdin, os.Stdout)
	os.Stdout = os.Stderr // what a user's lock prints must not reach the coordinator
	return worker.Serve(conn, worker.Options{Catalog: known})
}
