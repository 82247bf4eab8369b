//go:build !linux

package launch

import "syscall"

// processAttributes lets the command line build here, where Start refuses.
func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
