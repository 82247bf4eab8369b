package streaming

import (
	"os"

	"golang.org/x/sys/unix"
)

// enlarge may be refused, for a user with many large pipes. The pipe then works as it is.
func enlarge(pipe *os.File) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, pipeBytes) })
	}
}
