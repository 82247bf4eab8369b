package container

import (
	"os"

	"golang.org/x/sys/unix"
)

// memoryFile returns a nameless file that can grow but not shrink, so that a
// child cannot make its node fault on a mapping of it.
func memoryFile(_ string, size int64) (*os.File, error) {
	descriptor, err := unix.MemfdCreate("mrnode", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(descriptor), "shared memory")
	if err = file.Truncate(size); err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
