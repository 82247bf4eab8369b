package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mrnode/mrnode/gossip/fault"
	"github.com/mrnode/mrnode/node/client"
)

// Node is one node of a cluster, running or not. One goroutine at a time may start
// it; any may do the rest.
type Node struct {
	Name string
	// Addr is where it listens. Change it before Restart to move the node.
	Addr string
	Dir  string
	// LogPath gathers its output over all its runs.
	LogPath string
	// Faults breaks the node, if its cluster has Options.Faults.
	Faults fault.Controller

	options Options
	process atomic.Pointer[Process]
}

// Restart resumes a node that was killed or stopped, with further flags, and
// returns once it serves clients.
func (n *Node) Restart(ctx context.Context, args ...string) error {
	if n.Running() {
		return fmt.Errorf("%s still runs", n.Name)
	}
	return n.start(ctx, "", append([]string{"start", "--resume"}, args...))
}

// Join starts the node, new or wiped, through a member, and returns once it serves clients.
func (n *Node) Join(ctx context.Context, through *Node, token string) error {
	return n.start(ctx, token, []string{"join", through.Addr, "--name", n.Name})
}

func (n *Node) start(ctx context.Context, token string, args []string) error {
	log, err := os.OpenFile(n.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(n.options.Binary, slices.Concat([]string{"--dir", n.Dir, args[0], "--listen", n.Addr}, n.options.Args, args[1:])...)
	cmd.Env = slices.Concat(os.Environ(), n.options.Env, []string{"MRNODE_NODE=", "MRNODE_TOKEN=" + token})
	cmd.Stdout, cmd.Stderr = log, log
	if n.options.Faults {
		socket, err := n.Faults.Govern(cmd)
		if err != nil {
			return err
		}
		defer socket.Close()
	}
	logged, _ := log.Seek(0, io.SeekEnd)
	process, err := Spawn(cmd)
	if err != nil {
		return err
	}
	n.process.Store(process)
	err = poll(ctx, func(ctx context.Context) error {
		if !n.Running() {
			return nil
		}
		_, err := n.status(ctx)
		return err
	})
	if err == nil && n.Running() {
		return nil
	}
	n.Kill()
	return fmt.Errorf("%s did not start (%w): %s", n.Name, cmp.Or(err, process.Wait(), errors.New("it ended")), strings.TrimSpace(n.logFrom(logged)))
}

// Log returns all that the node has printed.
func (n *Node) Log() string { return n.logFrom(0) }

func (n *Node) logFrom(offset int64) string {
	text, _ := os.ReadFile(n.LogPath)
	return string(text[min(offset, int64(len(text))):])
}

// Client connects through the node's socket.
func (n *Node) Client(ctx context.Context) (*client.Client, error) {
	return client.Connect(ctx, client.Options{Dir: n.Dir})
}

func (n *Node) ask(ctx context.Context, question func(*client.Client) error) error {
	through, err := n.Client(ctx)
	if err != nil {
		return err
	}
	defer through.Close()
	return question(through)
}

func (n *Node) status(ctx context.Context) (status client.Status, err error) {
	err = n.ask(ctx, func(through *client.Client) (err error) {
		status, err = through.Status(ctx)
		return err
	})
	return status, err
}

// Running reports whether the node's process exists.
func (n *Node) Running() bool {
	process := n.process.Load()
	return process != nil && process.Running()
}

// Process returns the node's latest process.
func (n *Node) Process() *Process { return n.process.Load() }

// Pid returns the id of the node's latest process.
func (n *Node) Pid() int { return n.process.Load().Pid() }

// Signal sends a signal, such as SIGSTOP to freeze the node.
func (n *Node) Signal(signal os.Signal) error { return n.process.Load().Signal(signal) }

// Kill is kill -9, and returns once the process is gone.
func (n *Node) Kill() {
	if process := n.process.Load(); process != nil {
		process.Kill()
	}
}

// Stop sends SIGTERM, and fails unless the node then exits cleanly.
func (n *Node) Stop() error {
	if err := n.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	defer time.AfterFunc(patience, n.Kill).Stop()
	return n.Process().Wait()
}
