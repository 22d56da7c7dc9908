package process

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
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
	if err := os.Mkdir(dir, 0o700); err != nil {
		revoke()
		return "", nil, unusable(err)
	}
	remove = func() {
		_ = os.RemoveAll(dir)
		revoke()
	}
	if err := CheckRoom(dir); err != nil {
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
	if err := os.WriteFile(probe, make([]byte, leastRoom), 0o600); err != nil {
		return unusable(err)
	}
	return nil
}

func unusable(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("cannot write to the temporary folder %s (%w); set TMPDIR to a folder that exists and has room",
		os.TempDir(), err)
}
