//go:build unix && !linux

package process

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

// macOS's ps shows the environment after the command when given -E. The pattern
// does not match the commands that hold it.
const killMarked = `kill -s KILL $(ps -AEww -o pid= -o command= | awk "/_LOCKBENCH_$1[=]/ {print \$1}")`

func dieWithParent(*exec.Cmd) {}

func (*tether) brand() { /* the environment is the only place for the mark */ }

// candidates lists the living processes.
func (t *tether) candidates() ([]member, error) {
	table, err := exec.Command("/bin/ps", "-AEww", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "state=", "-o",
		"command=").Output()
	if err != nil {
		return nil, fmt.Errorf("listing processes with ps: %w", err)
	}
	var found []member
	for line := range strings.Lines(string(table)) {
		var m member
		_, err := fmt.Sscan(line, &m.pid, &m.parent, &m.group, &m.state, &m.name)
		if err == nil && m.state[0] != 'Z' {
			m.marked = strings.Contains(line, "_LOCKBENCH_"+strconv.FormatUint(t.mark, 10)+"=")
			found = append(found, m)
		}
	}
	return found, nil
}

func (m member) stopped() bool { return m.state[0] == 'T' }
