// Package mapped lets processes share a value through a file.
package mapped

import (
	"os"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// Open gives the start of a file as a T, which must hold no pointer, until unmap is called.
func Open[T any](path string) (value *T, unmap func() error, _ error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	memory, err := mmap.MapRegion(file, int(unsafe.Sizeof(*value)), mmap.RDWR, 0, 0)
	return (*T)(unsafe.Pointer(unsafe.SliceData(memory))), memory.Unmap, err
}
