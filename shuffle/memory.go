package shuffle

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Allocate maps memory for the life of the process. It lies outside Go's heap,
// so that it does not count toward the collector's pace, and a page costs
// nothing until it is touched. Reuse it: the first touch is the dear one.
func Allocate(bytes int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("reserve %d bytes for sorting: %w", bytes, err)
	}
	preferHugePages(memory)
	return memory, nil
}

const cacheLineBytes = 64

// cut splits memory in two, so that both parts stay aligned.
func cut(memory []byte, firstBytes int) (first, rest []byte) {
	firstBytes &^= cacheLineBytes - 1
	return memory[:firstBytes:firstBytes], memory[firstBytes:]
}

// viewAs returns aligned memory as a slice of T, which must hold no pointers.
func viewAs[T any](memory []byte) []T {
	var one T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(unsafe.Sizeof(one)))
}
