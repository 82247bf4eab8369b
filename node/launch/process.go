package launch

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// Process is a child that cannot outlive this process.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error
}

// Spawn starts cmd in its own process group, out of reach of the terminal's Ctrl-C.
func Spawn(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = processAttributes()
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the signal when the parent thread ends, so this one must last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := cmd.Start()
		if started <- err; err == nil {
			p.err = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Running reports whether the process has not ended yet.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal sends a signal to the process alone.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Wait returns how the process ended, as exec.Cmd.Wait does. It may be repeated.
func (p *Process) Wait() error {
	<-p.exited
	return p.err
}

// Kill is kill -9, and returns once the process is gone.
func (p *Process) Kill() {
	_ = p.Signal(syscall.SIGKILL) // fails only if it has ended
	<-p.exited
}
