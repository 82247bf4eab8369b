// Package launch runs a cluster of real node processes on this machine's
// loopback, for `mrnode dev`, `mrnode chaos`, tests and benchmarks. Any number of
// clusters may run at once, and their processes die with the one that launched
// them. It needs Linux.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/mrnode/mrnode/node/client"
)

// Options describe a cluster.
type Options struct {
	// Binary is the mrnode program.
	Binary string
	// Dir gets a folder and a log for each node. The caller removes it.
	Dir string
	// Args go to every node's start or join, and Env into its environment.
	Args, Env []string
	// Faults lets each node's Faults reach it.
	Faults bool
}

// Cluster is a set of node processes. Its methods are for one goroutine.
type Cluster struct {
	// Nodes are named n0, n1 and so on; n0 is the founder.
	Nodes []*Node
	Token string

	options      Options
	reservations []io.Closer
}

const (
	// patience bounds every wait. It allows for a machine that is very busy.
	patience     = time.Minute
	pollInterval = 5 * time.Millisecond
)

// Start returns once n nodes run and all see each other. The caller closes the cluster.
func Start(ctx context.Context, options Options, n int) (*Cluster, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("a cluster on one machine needs Linux")
	}
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, err
	}
	c := &Cluster{options: options}
	for range n {
		if _, err := c.Add(ctx); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

// Add starts one more node, with further flags, and returns once all the running
// nodes see it. It joins through the newest of them.
func (c *Cluster) Add(ctx context.Context, args ...string) (*Node, error) {
	node, err := c.newNode()
	if err != nil {
		return nil, err
	}
	command := []string{"start"}
	for _, other := range c.Nodes {
		if other.Running() {
			command = []string{"join", other.Addr}
		}
	}
	if len(c.Nodes) > 0 && len(command) == 1 {
		return nil, errors.New("no node runs that a new one could join")
	}
	if err := node.start(ctx, c.Token, slices.Concat(command, []string{"--name", node.Name}, args)); err != nil {
		return nil, err
	}
	c.Nodes = append(c.Nodes, node)
	if c.Token == "" {
		err = node.ask(ctx, func(through *client.Client) (err error) {
			c.Token, err = through.Token(ctx)
			return err
		})
	}
	if err != nil {
		return node, err
	}
	return node, c.await(ctx, false)
}

func (c *Cluster) newNode() (*Node, error) {
	addr, err := c.ReserveAddr()
	name := fmt.Sprintf("n%d", len(c.Nodes))
	dir := filepath.Join(c.options.Dir, name)
	return &Node{Name: name, Addr: addr, Dir: dir, LogPath: dir + ".log", options: c.options}, err
}

// Enlist adds a node that does not run until its Join is called.
func (c *Cluster) Enlist() (*Node, error) {
	node, err := c.newNode()
	if err == nil {
		c.Nodes = append(c.Nodes, node)
	}
	return node, err
}

// ReserveAddr returns a loopback address whose ports are free for a node, and
// stay so until Close.
func (c *Cluster) ReserveAddr() (string, error) {
	addr, reservation, err := reservePorts()
	if err == nil {
		c.reservations = append(c.reservations, reservation)
	}
	return addr, err
}

// AwaitGossip returns once every running node sees the running ones as alive, and
// the others as failed.
func (c *Cluster) AwaitGossip(ctx context.Context) error { return c.await(ctx, true) }

func (c *Cluster) await(ctx context.Context, failuresToo bool) error {
	return poll(ctx, func(ctx context.Context) error {
		for _, witness := range c.Nodes {
			if !witness.Running() {
				continue
			}
			status, err := witness.status(ctx)
			if err != nil {
				return err
			}
			for _, node := range c.Nodes {
				seen := slices.ContainsFunc(status.Nodes, func(other client.Node) bool {
					return other.Addr == node.Addr && other.State != client.Failed
				})
				if runs := node.Running(); seen != runs && (runs || failuresToo) {
					return fmt.Errorf("%s is wrong about %s: %+v", witness.Name, node.Name, status.Nodes)
				}
			}
		}
		return nil
	})
}

// poll repeats check until it passes, and otherwise returns its last complaint.
func poll(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
	}
}

// Close kills every node. It leaves their directories and logs.
func (c *Cluster) Close() {
	for _, node := range c.Nodes {
		node.Kill()
	}
	for _, reservation := range c.reservations {
		_ = reservation.Close()
	}
	c.reservations = nil
}
