package shuffle

import "golang.org/x/sys/unix"

// preferHugePages saves a TLB miss on most probes and gathers. A kernel
// without huge pages refuses, which costs only speed.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
