package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mrnode/mrnode/node/client"
	"github.com/mrnode/mrnode/node/launch"
)

const (
	slotsPerNode = 2
	// repairAfter is short enough that the longer faults put their node out, and back in.
	repairAfter = "4s"
)

// cluster is the nodes that are members now, and which of them the round has hit.
type cluster struct {
	run      *run
	launched *launch.Cluster

	mu      sync.Mutex
	members []*member
	victims map[*member]bool
	// orphans are the children that nodes had when they were ended.
	orphans []process
}

// member is a node, and a client that starts at it.
type member struct {
	*launch.Node
	client *client.Client
	// mayEnd is set before the harness ends the node's present process.
	mayEnd *atomic.Bool
	// inFlight counts the operations on entries that go through it.
	inFlight atomic.Int32
}

func startCluster(r *run) (*cluster, error) {
	launched, err := launch.Start(r.ctx, launch.Options{Binary: r.options.Binary, Dir: r.dir, Faults: true, Args: []string{
		"--slots", strconv.Itoa(slotsPerNode), "--memory", "1GiB", "--repair-after", repairAfter, "--debug",
	}}, r.options.Nodes)
	if err != nil {
		return nil, err
	}
	c := &cluster{run: r, launched: launched, victims: map[*member]bool{}}
	for _, node := range launched.Nodes {
		m := &member{Node: node}
		c.watch(m)
		if err := c.admit(m); err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

// admit makes a running node one that clients use and faults hit.
func (c *cluster) admit(m *member) (err error) {
	if m.client, err = m.Client(c.run.ctx); err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.members = append(c.members, m)
	}
	return err
}

func (c *cluster) dismiss(m *member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members = slices.DeleteFunc(c.members, func(other *member) bool { return other == m })
	m.client.Close()
}

func (c *cluster) close() {
	c.run.stop()
	for _, m := range c.all() {
		m.client.Close()
	}
	c.launched.Close()
}

func (c *cluster) all() []*member { return c.those(func(*member) bool { return true }) }

// spared returns the members that no fault of this round has taken. There always are some.
func (c *cluster) spared() []*member { return c.those(func(m *member) bool { return !c.victims[m] }) }

func (c *cluster) others(than *member) []*member {
	return c.those(func(m *member) bool { return m != than })
}

func (c *cluster) those(wanted func(*member) bool) []*member {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.members), func(m *member) bool { return !wanted(m) })
}

// claim reserves a member for one fault, until the round ends.
func (c *cluster) claim(m *member) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	isFree := !c.victims[m] && slices.Contains(c.members, m)
	c.victims[m] = true
	return isFree
}

func (c *cluster) releaseVictims() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.victims)
}

func anyOf[T any](choices []T) T { return choices[rand.IntN(len(choices))] }

func nodesOf(members ...*member) (nodes []*launch.Node) {
	for _, m := range members {
		nodes = append(nodes, m.Node)
	}
	return nodes
}

func namesOf(members []*member) string {
	var names []string
	for _, m := range members {
		names = append(names, m.Name)
	}
	return strings.Join(names, ", ")
}

// watch reports the end of the node's present process, unless the harness caused it.
func (c *cluster) watch(m *member) {
	mayEnd := new(atomic.Bool)
	m.mayEnd = mayEnd
	present := m.Process()
	go func() {
		if err := present.Wait(); !mayEnd.Load() {
			c.run.violate(Nodes, "%s ended by itself (%v); see %s", m.Name, err, m.LogPath)
		}
	}()
}

// expectEnd precedes whatever ends a node.
func (c *cluster) expectEnd(m *member) {
	m.mayEnd.Store(true)
	if m.Running() {
		children := childrenOf(m.Pid())
		c.mu.Lock()
		defer c.mu.Unlock()
		c.orphans = append(c.orphans, children...)
	}
}

func (c *cluster) kill(m *member) {
	c.expectEnd(m)
	m.Kill()
}

func (c *cluster) restart(m *member) {
	if err := m.Restart(c.run.ctx); err != nil {
		c.run.violate(Nodes, "%s", withoutDebugLines(err))
		return
	}
	c.watch(m)
	c.run.event("%s is back", m.Name)
}

// join insists, since another fault may hit the member that it goes through.
func (c *cluster) join(m *member) bool {
	joined := c.run.insist(Nodes, m.Name+" joins", func(context.Context) error {
		if err := m.Join(c.run.ctx, anyOf(c.spared()).Node, c.launched.Token); err != nil {
			return fmt.Errorf("%s", withoutDebugLines(err))
		}
		return nil
	})
	if joined {
		c.watch(m)
		c.run.event("%s has joined", m.Name)
	}
	return joined
}

func withoutDebugLines(err error) string {
	lines := strings.Split(err.Error(), "\n")
	rest := slices.DeleteFunc(lines[1:], func(line string) bool { return strings.Contains(line, "level=DEBUG") })
	return strings.Join(append(lines[:1], rest...), "\n")
}
