package confine

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// guardVariable holds the tag that a guard is to sweep.
const guardVariable = "MRNODE_GUARD"

// A guard is this same program, waiting for the end of a pipe that only its
// host has open. It takes over before main, so that any program can be a host.
func init() {
	if tag, isGuard := ParseTag(os.Getenv(guardVariable)); isGuard {
		// Whatever ends its host by name must not end it first.
		signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
		_, _ = io.Copy(io.Discard, os.Stdin)
		Sweep(tag)
		os.Exit(0)
	}
}

type guard struct {
	process *os.Process
	exited  chan struct{}
}

func startGuard(tag Tag) (*guard, error) {
	command := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"mrnode-guard"}, Dir: "/",
		Env:         []string{guardVariable + "=" + tag.String(), "GOMAXPROCS=1"},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	// The command keeps the pipe open until Wait returns.
	_, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the guard of the tasks' processes: %w", err)
	}
	g := &guard{process: command.Process, exited: make(chan struct{})}
	go func() {
		_ = command.Wait()
		close(g.exited)
	}()
	return g, nil
}

func (g *guard) isRunning() bool {
	select {
	case <-g.exited:
		return false
	default:
		return true
	}
}

func (g *guard) dismiss() {
	_ = g.process.Kill()
	<-g.exited
}
