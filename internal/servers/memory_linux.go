package servers

import "golang.org/x/sys/unix"

// isInMemory tells whether syncing a file in dir reaches no disk.
func isInMemory(dir string) bool {
	var system unix.Statfs_t
	return unix.Statfs(dir, &system) == nil && system.Type == unix.TMPFS_MAGIC
}
