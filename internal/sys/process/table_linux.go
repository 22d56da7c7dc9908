package process

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// killMarked goes round again for those that were started meanwhile.
const killMarked = `for round in 1 2 3 4 5; do
	marked=$(grep -lsF "$1" /proc/[0-9]*/environ /proc/[0-9]*/limits | cut -d/ -f3)
	[ "$marked" ] && kill -s KILL $marked
done`

// dieWithParent covers the moment in which the will does not know the child yet.
func dieWithParent(cmd *exec.Cmd) { attributes(cmd).Pdeathsig = syscall.SIGKILL }

// brand puts the mark in a second place, since `env -i` drops the environment, and
// a daemon that sets its title overwrites it. The limit on file locks is inherited
// too, and Linux does not enforce it. A mark that is there already stays.
func (t *tether) brand() {
	var limit unix.Rlimit
	if unix.Prlimit(t.child, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == unix.RLIM_INFINITY {
		limit.Cur = t.mark
		_ = unix.Prlimit(t.child, unix.RLIMIT_LOCKS, &limit, nil) // the environment remains
	}
	child, _ := readStat("/proc/" + strconv.Itoa(t.child))
	t.born = child.born
}

func hasMark(pid int, mark uint64) bool {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == mark {
		return true
	}
	environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // a stranger's may be closed to us
	return bytes.Contains(environment, strconv.AppendUint([]byte("_LOCKBENCH_"), mark, 10))
}

// candidates lists the living processes that are no older than the child. It reads
// /proc again, for one whose parent forked and exited while it was being read.
func (t *tether) candidates() ([]member, error) {
	var found []member
	seen := map[string]bool{}
	for round, more := 0, true; more && round < 10; round++ {
		names, err := namesIn("/proc")
		if err != nil {
			return nil, err
		}
		more = false
		for _, name := range names {
			if name[0] > '9' || seen[name] {
				continue
			}
			seen[name] = true
			more = true
			s, ok := readStat("/proc/" + name)
			if ok && s.born >= t.born && (!s.exited() || s.threads > 1) {
				s.marked = hasMark(s.pid, t.mark)
				found = append(found, s.member)
			}
		}
	}
	return found, nil
}

// stopped looks at every thread of a process that has been sent SIGSTOP. One that
// waits in the kernel (D), as for its stopped child to exec, stops on its way out.
func (m member) stopped() bool {
	tasks := "/proc/" + strconv.Itoa(m.pid) + "/task/"
	threads, err := namesIn(tasks)
	for _, thread := range threads {
		s, ok := readStat(tasks + thread)
		if ok && !s.exited() && !strings.ContainsRune("TtD", rune(s.state)) {
			return false
		}
	}
	return err == nil
}

func namesIn(path string) ([]string, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

type stat struct {
	member
	threads int
	born    uint64
}

func (s stat) exited() bool { return s.state == 'Z' || s.state == 'X' }

// readStat reports false for a process that has gone. It runs for every process of
// the host, and os.ReadFile would make twice the system calls.
func readStat(dir string) (stat, bool) {
	file, err := unix.Open(dir+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return stat{}, false
	}
	defer func() { _ = unix.Close(file) }()
	var line [1024]byte
	n, _ := unix.Read(file, line[:])
	return parseStat(string(line[:max(n, 0)]))
}

// parseStat reads "PID (NAME) STATE PARENT GROUP ...", where NAME may hold anything.
func parseStat(line string) (s stat, ok bool) {
	pid, rest, _ := strings.Cut(line, " (")
	end := strings.LastIndexByte(rest, ')')
	fields := strings.Fields(rest[end+1:])
	if end < 0 || len(fields) < 20 {
		return stat{}, false
	}
	s.name = rest[:end]
	s.state = fields[0][0]
	s.pid, _ = strconv.Atoi(pid)
	s.parent, _ = strconv.Atoi(fields[1])
	s.group, _ = strconv.Atoi(fields[2])
	for _, field := range fields[11:15] {
		n, _ := strconv.Atoi(field)
		s.ticks += n
	}
	s.threads, _ = strconv.Atoi(fields[17])
	s.born, _ = strconv.ParseUint(fields[19], 10, 64)
	return s, s.pid > 0
}
