package blocks

import (
	"bytes"
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/placement"
)

// wires is a network whose traffic a test can watch, freeze and damage.
type wires struct {
	frozen sync.Map // of node ids
	// walledIn names a node that takes calls and can make none.
	walledIn placement.NodeID
	// garbled names a node whose callers send and receive packets with a flipped bit.
	garbled atomic.Value
	// onWrite sees what a caller is about to send. Set it before any traffic.
	onWrite func(to placement.NodeID, p []byte)
}

func (w *wires) install(c *cluster, config *Config) {
	config.Network = &wiredNode{wires: w, cluster: c, self: config.Network.Self()}
}

func shortStalls(_ *cluster, config *Config) { config.StallTimeout = time.Second }

// countCalls returns a function that tells how often a method has been sent.
func (w *wires) countCalls(method string) func() int {
	var calls atomic.Int64
	w.onWrite = func(_ placement.NodeID, p []byte) {
		if bytes.Contains(p[:min(len(p), 32)], []byte(method)) {
			calls.Add(1)
		}
	}
	return func() int { return int(calls.Load()) }
}

type wiredNode struct {
	*wires
	cluster *cluster
	self    placement.NodeID
}

func (n *wiredNode) Self() placement.NodeID { return n.self }

func (n *wiredNode) Peer(to placement.NodeID) *rpc.Client {
	return rpc.NewClient(func(ctx context.Context, _ rpc.Lane) (net.Conn, error) {
		if n.self == n.walledIn {
			return nil, net.ErrClosed
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", n.cluster.ByID(to).Member().Addr)
		if err != nil {
			return nil, err
		}
		open, closed := context.WithCancel(n.cluster.t.Context())
		return &wire{Conn: conn, from: n, to: to, open: open, closed: closed}, nil
	})
}

type wire struct {
	net.Conn
	from   *wiredNode
	to     placement.NodeID
	open   context.Context
	closed context.CancelFunc
}

func (w *wire) frozen() bool {
	_, near := w.from.frozen.Load(w.from.self)
	_, far := w.from.frozen.Load(w.to)
	return near || far
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if w.frozen() {
		<-w.open.Done()
		return 0, net.ErrClosed
	}
	if n > 8192 && w.from.garbled.Load() == w.to {
		p[n/2] ^= 1
	}
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	if w.from.onWrite != nil {
		w.from.onWrite(w.to, p)
	}
	if w.frozen() {
		<-w.open.Done()
		return 0, net.ErrClosed
	}
	if len(p) >= packetBytes && w.from.garbled.Load() == w.to {
		p = slices.Clone(p)
		p[len(p)/2] ^= 1
	}
	return w.Conn.Write(p)
}

// Close tells the other end nothing while either is frozen.
func (w *wire) Close() error {
	w.closed()
	if w.frozen() {
		context.AfterFunc(w.from.cluster.t.Context(), func() { _ = w.Conn.Close() })
		return nil
	}
	return w.Conn.Close()
}
