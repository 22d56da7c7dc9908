//go:build !linux

package servers

import (
	"errors"
	"time"
)

func isInMemory(string) bool { return false }

func familyCPU(int) (time.Duration, error) { return 0, errors.ErrUnsupported }
