package worker

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mrnode/mrnode/tasks/spec"
)

// DescribeExit returns how a process ended, also as words such as "exit status 3".
func DescribeExit(state *os.ProcessState) (cause spec.Cause, words string) {
	if status, _ := state.Sys().(syscall.WaitStatus); status.Signaled() {
		name := unix.SignalName(status.Signal())
		return spec.Cause{Kind: spec.Signalled, Signal: name}, fmt.Sprintf("signal %s: %v", name, status.Signal())
	}
	return spec.Cause{Kind: spec.Exited, ExitStatus: state.ExitCode()}, fmt.Sprintf("exit status %d", state.ExitCode())
}

// hasHadChildren spares the node a search for processes that a task has left.
func hasHadChildren() bool {
	if hasLivingChild() {
		return true
	}
	var reaped unix.Rusage
	return unix.Getrusage(unix.RUSAGE_CHILDREN, &reaped) != nil || reaped.Maxrss > 0
}
