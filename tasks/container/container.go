// Package container runs a job's tasks in a child process, and serves what that
// child asks for. User code can kill the child, never the node.
package container

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

const (
	// startTimeout is generous, for a job that loads a model before mr.Main.
	startTimeout = 2 * time.Minute
	// niceness keeps gossip, Raft and heartbeats on time while tasks fill the cores.
	niceness = 5
)

// Config describes a child.
type Config struct {
	Executable string
	Job        *spec.Job
	// Dir is the child's working folder, which the container makes and removes.
	Dir string
	// Log, if not nil, gets what the child prints.
	Log io.Writer
}

// Container is one child process. It runs one task at a time.
type Container struct {
	config  Config
	process *os.Process
	link    *worker.Link
	window  []byte
	log     *taskLog

	tasks   chan worker.Task
	results chan worker.Result
	current atomic.Pointer[attempt]

	exited  chan struct{}
	exitErr error

	stopServing context.CancelFunc
	serving     sync.WaitGroup
	closeOnce   sync.Once
}

// Start launches a child.
func Start(config Config) (*Container, error) {
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	window, err := memoryFile(config.Dir, worker.WindowBytes)
	if err != nil {
		return nil, err
	}
	defer window.Close()
	near, far, err := worker.SocketPair()
	if err != nil {
		return nil, err
	}
	defer far.Close()

	ctx, cancel := context.WithCancel(context.Background())
	c := &Container{
		config: config, link: worker.NewLink(near), log: &taskLog{forward: config.Log},
		tasks: make(chan worker.Task), results: make(chan worker.Result, 1),
		exited: make(chan struct{}), stopServing: cancel,
	}
	if c.window, err = worker.MapWindow(window); err == nil {
		err = c.launch(far, window)
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("start the job's program: %w", err)
	}
	c.serving.Go(func() { c.serve(ctx) })
	return c, nil
}

func (c *Container) launch(link, window *os.File) error {
	job := c.config.Job
	// The node's own variables may hold its token.
	environment := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MRNODE_") })
	environment = append(environment, worker.RoleVariable+"="+job.Name, spec.InsideJobVariable+"="+job.ID, "TMPDIR="+c.config.Dir)
	for tries := 1; ; tries++ {
		command := &exec.Cmd{
			Path: c.config.Executable, Args: []string{"mrnode-task"}, Env: environment, Dir: c.config.Dir,
			Stdout: c.log, Stderr: c.log,
			ExtraFiles:  []*os.File{link, window},
			SysProcAttr: processAttributes(),
			// A process that the child left behind may keep its output open.
			WaitDelay: 200 * time.Millisecond,
		}
		err := command.Start()
		// Another fork can briefly hold a new program open for writing.
		if errors.Is(err, syscall.ETXTBSY) && tries < 100 {
			time.Sleep(time.Millisecond * time.Duration(tries))
			continue
		}
		if err != nil {
			return err
		}
		c.process = command.Process
		_ = syscall.Setpriority(syscall.PRIO_PGRP, c.process.Pid, niceness)
		go func() {
			c.exitErr = command.Wait()
			c.killGroup()
			close(c.exited)
		}()
		return nil
	}
}

func (c *Container) killGroup() { _ = syscall.Kill(-c.process.Pid, syscall.SIGKILL) }

// serve answers each connection that the child sends over the link.
func (c *Container) serve(ctx context.Context) {
	mux := &rpc.Mux{}
	c.handleTasks(mux)
	c.handleInput(mux)
	c.handleShuffle(mux)
	for {
		_, socket, err := c.link.Receive()
		if err != nil {
			// Otherwise the child would wait for an answer for ever.
			_ = c.link.Close()
			return
		}
		if conn, err := worker.AsConn(socket); err == nil {
			c.serving.Go(func() { mux.Serve(ctx, conn) })
		}
	}
}

// Run runs one task. After any failure, the task's too, the container is
// closed: the child's state can no longer be trusted.
func (c *Container) Run(ctx context.Context, task worker.Task, services Services) (result worker.Result, err error) {
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	c.current.Store(&attempt{task, services})
	timeout := time.NewTimer(startTimeout)
	defer timeout.Stop()
	for tasks := c.tasks; ; {
		select {
		case tasks <- task:
			tasks = nil
			timeout.Stop()
		case result := <-c.results:
			return result, result.Failure.Err()
		case <-timeout.C:
			return result, fmt.Errorf("the program did not call mr.Main within %v", startTimeout)
		case <-c.exited:
			return result, c.log.explainExit(c.exitErr, tasks == nil)
		case <-ctx.Done():
			return result, context.Cause(ctx)
		}
	}
}

// IsAlive reports whether the child can take another task.
func (c *Container) IsAlive() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

// Close kills the child with all that it started, and waits until no Services are in use.
func (c *Container) Close() {
	c.closeOnce.Do(func() {
		if c.process != nil && c.IsAlive() {
			c.killGroup()
			<-c.exited
		}
		c.stopServing()
		_ = c.link.Close()
		c.serving.Wait()
		if c.window != nil {
			_ = syscall.Munmap(c.window)
		}
		_ = os.RemoveAll(c.config.Dir)
	})
}
