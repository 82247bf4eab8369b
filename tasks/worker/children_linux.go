package worker

import "golang.org/x/sys/unix"

// hasLivingChild reaps nothing, since the job's code may be waiting for its own.
func hasLivingChild() bool {
	return unix.Waitid(unix.P_ALL, 0, &unix.Siginfo{}, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}
