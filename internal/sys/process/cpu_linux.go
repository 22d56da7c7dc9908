package process

import (
	"time"

	"github.com/prometheus/procfs"
)

// CPU is the processor time that the child and its living descendants have used.
func (p *Process) CPU() (used time.Duration) {
	family, _ := p.family() // those that cannot be read add nothing
	for _, m := range family {
		if proc, err := procfs.NewProc(m.pid); err == nil {
			stat, _ := proc.Stat()
			used += time.Duration(stat.CPUTime() * float64(time.Second))
		}
	}
	return used
}
