//go:build unix

package examples

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// The script grants whatever the warm-up asks for, and goes wrong in the sale. Its
// child stands for the program behind a wrapper, and holds a FIFO open while it lives.
const brokenAdapter = `
exec 3>"$1"
sleep 600 &
echo '{"ready": true, "protocol": 1}'
while read -r line; do
	id=${line#*:}; reply="{\"id\": ${id%%,*}, \"ok\": true}"
	case $line in *warmup*) echo "$reply"; continue; esac
	echo "giving up on $LOCKBENCH_REDIS" >&2
	eval "$2"
done
`

func TestABrokenAdapterEndsTheRunAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	for deed, want := range map[string]string{
		`exit 5`:                       "exit status 5",
		`echo INFO`:                    "logs belong on standard error",
		`echo "$reply"; echo "$reply"`: "twice",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			script, fifo := filepath.Join(dir, "adapter.sh"), filepath.Join(dir, "alive")
			must(t, os.WriteFile(script, []byte(brokenAdapter), 0o600))
			must(t, syscall.Mkfifo(fifo, 0o600))
			alive, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0)
			must(t, err)
			defer alive.Close()

			output, err := command(t, "--procs", "2", "--clients", "4", "--exec",
				"mine=sh '"+script+"' '"+fifo+"' '"+deed+"'").CombinedOutput()
			exit, failed := errors.AsType[*exec.ExitError](err)
			text := string(output)
			if !failed || exit.ExitCode() != 3 || !strings.Contains(text, want) ||
				!strings.Contains(text, "giving up on redis://") {
				t.Errorf("%v\n%s", err, output)
			}
			must(t, syscall.SetNonblock(int(alive.Fd()), false))
			_, err = io.ReadAll(alive) // ends when the last writer has gone
			must(t, err)
		})
	}
}
