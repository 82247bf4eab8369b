package rpc

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/mrnode/mrnode/placement"
)

// Lane keeps small calls from queueing behind bulk data.
type Lane int

// The lanes. Calls use Control and streams use Bulk, unless a method says otherwise.
const (
	Control Lane = iota
	Bulk
)

// Dialer opens a connection to one peer. Closing it must never block.
type Dialer func(ctx context.Context, lane Lane) (net.Conn, error)

// Network reaches the nodes of a cluster, this one included.
type Network interface {
	Self() placement.NodeID
	// Peer never fails; calls to an unknown node return ErrUnreachable.
	Peer(id placement.NodeID) *Client
}

// maxIdleConns covers a busy node's usual concurrency toward one peer.
const maxIdleConns = 16

// Client calls one peer. It is safe for concurrent use.
type Client struct {
	dial Dialer

	mu   sync.Mutex
	idle []*callConn
}

// NewClient returns a client that connects when it is first used.
func NewClient(dial Dialer) *Client { return &Client{dial: dial} }

// CloseIdle drops the connections kept for reuse. The client stays usable.
func (c *Client) CloseIdle() {
	c.mu.Lock()
	idle := c.idle
	c.idle = nil
	c.mu.Unlock()
	for _, conn := range idle {
		_ = conn.conn.Close()
	}
}

type answer struct {
	kind    frameKind
	payload []byte
	err     error
}

type callConn struct {
	*wire
	answers chan answer
}

func (c *Client) connect(ctx context.Context, lane Lane) (*wire, error) {
	conn, err := c.dial(ctx, lane)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return newWire(conn), nil
}

func (c *Client) take(ctx context.Context) (*callConn, error) {
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	c.mu.Lock()
	if last := len(c.idle) - 1; last >= 0 {
		conn := c.idle[last]
		c.idle = c.idle[:last]
		c.mu.Unlock()
		return conn, nil
	}
	c.mu.Unlock()
	w, err := c.connect(ctx, Control)
	if err != nil {
		return nil, err
	}
	conn := &callConn{wire: w, answers: make(chan answer, 1)}
	go c.readAnswers(conn)
	return conn, nil
}

// readAnswers also reads while the connection idles, so that a peer's restart
// is noticed before a request is sent into the void.
func (c *Client) readAnswers(conn *callConn) {
	defer func() {
		_ = conn.conn.Close()
		close(conn.answers)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.idle = slices.DeleteFunc(c.idle, func(other *callConn) bool { return other == conn })
	}()
	for {
		kind, payload, err := conn.readFrame()
		select {
		case conn.answers <- answer{kind, payload, err}:
		default:
			return // an answer that nobody asked for
		}
		if err != nil {
			return
		}
	}
}

func (c *Client) keep(conn *callConn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idle) < maxIdleConns {
		c.idle = append(c.idle, conn)
		return
	}
	_ = conn.conn.Close()
}

func (c *Client) roundTrip(ctx context.Context, request []byte) ([]byte, error) {
	conn, err := c.take(ctx)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.conn.Close() })
	got := answer{err: conn.writeFrame(frameCall, request)}
	if got.err == nil {
		got = <-conn.answers
	}
	if got.err == nil && got.kind != frameMessage && got.kind != frameError {
		got.err = net.ErrClosed
	}
	if stop() && got.err == nil {
		c.keep(conn)
	} else {
		_ = conn.conn.Close()
	}
	switch {
	case got.err != nil:
		return nil, lost(ctx, got.err)
	case got.kind == frameError:
		return nil, decodeError(got.payload)
	}
	return got.payload, nil
}
