package process

import (
	"errors"
	"os"
)

// TempDir makes a private folder that goes when remove is called or when this
// process dies.
func TempDir() (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp("", "lockbench-")
	if err != nil {
		return "", nil, err
	}
	revoke, err := removeOnDeath(dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	return dir, func() {
		_ = os.RemoveAll(dir)
		revoke()
	}, nil
}
