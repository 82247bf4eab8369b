package confine

import (
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const canTakeCensus = true

// markLimit carries a process's mark. Linux has not enforced this limit since
// 2.4, and reading it costs a tenth of reading a file in /proc.
const markLimit = unix.RLIMIT_LOCKS

// processAttributes gives a process its own group, and ends it with its host.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// subordinate marks a new leader, and puts it behind its host for cores and for memory.
func subordinate(pid int, m mark) {
	_ = unix.Prlimit(pid, markLimit, &unix.Rlimit{Cur: uint64(m), Max: uint64(m)}, nil)
	if priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0); err == nil {
		_ = unix.Setpriority(unix.PRIO_PGRP, pid, 20-priority+niceness)
	}
	// When the whole machine runs out, the kernel kills the highest score first.
	_ = writeFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", "1000")
}

func takeCensus() (census []process) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		var limit unix.Rlimit
		if err != nil || unix.Prlimit(pid, markLimit, nil, &limit) != nil {
			continue
		}
		group, _ := unix.Getpgid(pid)
		census = append(census, process{pid: pid, group: group, mark: mark(limit.Max)})
	}
	return census
}
