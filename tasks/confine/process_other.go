//go:build !linux

package confine

import "syscall"

// Without /proc a group is its process group, and has no limits.
const canTakeCensus = false

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func subordinate(pid int, _ mark) {
	if own, err := syscall.Getpriority(syscall.PRIO_PROCESS, 0); err == nil {
		_ = syscall.Setpriority(syscall.PRIO_PGRP, pid, own+niceness)
	}
}

func takeCensus() []process { return nil }

func ownHierarchy() hierarchy { return nil }

func claimHierarchy(Tag) hierarchy { return nil }
