package process

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// leastRoom is what the smallest of servers needs for its files.
const leastRoom = 256 << 10

// TempDir makes a private folder that goes when remove is called or when this
// process dies.
func TempDir() (dir string, remove func(), err error) {
	dir = filepath.Join(os.TempDir(), "lockbench-"+strings.ToLower(rand.Text()[:10]))
	revoke, err := removeOnDeath(dir)
	if err != nil {
		return "", nil, err
	}
	remove = func() {
		_ = os.RemoveAll(dir)
		revoke()
	}
	if err := cmp.Or(unusable(os.Mkdir(dir, 0o700)), CheckRoom(dir)); err != nil {
		remove()
		return "", nil, err
	}
	return dir, remove, nil
}

// CheckRoom returns an error that names TMPDIR if a folder from TempDir is full.
// It tells why a server that keeps its files there does not start.
func CheckRoom(dir string) error {
	probe := filepath.Join(dir, ".room")
	defer func() { _ = os.Remove(probe) }()
	return unusable(os.WriteFile(probe, make([]byte, leastRoom), 0o600))
}

func unusable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write to the temporary folder %s (%w); set TMPDIR to a folder that exists and has room",
		os.TempDir(), errors.Unwrap(err))
}
