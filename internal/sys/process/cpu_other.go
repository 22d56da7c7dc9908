//go:build !linux

package process

import "time"

// CPU is zero, since only Linux tells another process's.
func (p *Process) CPU() time.Duration { return 0 }

func tickReader() func() ticks { return func() (t ticks) { return t } }
