package fault

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// resendDelay is the least that Linux waits before it sends a segment again.
	resendDelay = 200 * time.Millisecond
	// sendBufferBytes is about what the kernel takes in for a silent peer.
	sendBufferBytes = 2 << 20
	// lookInterval is how soon a waiter sees a lifted rule or a new deadline.
	lookInterval = 20 * time.Millisecond
)

// Dial opens a TCP connection that obeys the rules for addr.
func Dial(ctx context.Context, addr string, timeout time.Duration) (net.Conn, error) {
	if attached != nil {
		return attached.dial(ctx, addr, timeout)
	}
	return (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", addr)
}

// SendDatagram calls send now, later or never, as the rules for addr say. It needs Attached.
func SendDatagram(addr string, datagram []byte, send func([]byte)) {
	attached.sendDatagram(addr, datagram, send)
}

func (a *agent) sendDatagram(addr string, datagram []byte, send func([]byte)) {
	switch delay, lost := a.journey(addr); {
	case lost || a.isMute(addr):
	case delay == 0:
		send(datagram)
	default:
		kept := bytes.Clone(datagram)
		time.AfterFunc(delay, func() { send(kept) })
	}
}

func (a *agent) isMute(addr string) bool {
	return a.hits(func(r *Rule) bool { return r.Mute && r.covers(addr) })
}

func (a *agent) isDeaf(addr string) bool {
	return a.hits(func(r *Rule) bool { return r.Deaf && r.covers(addr) })
}

// journey draws the fate of one packet.
func (a *agent) journey(addr string) (delay time.Duration, lost bool) {
	a.hits(func(r *Rule) bool {
		if !r.covers(addr) {
			return false
		}
		loses := rand.Float64() < r.Loss
		delay, lost = delay+r.Delay, lost || loses
		return loses || r.Delay > 0
	})
	return delay, lost
}

func (a *agent) dial(ctx context.Context, addr string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// A handshake needs both directions.
	for ctx.Err() == nil && (a.isMute(addr) || a.isDeaf(addr)) {
		time.Sleep(lookInterval)
	}
	socket, err := (&net.Dialer{}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: socket, agent: a, addr: addr}, nil
}

// conn puts a link's whole delay on what it sends, which gives the same round trip.
type conn struct {
	net.Conn
	agent *agent
	addr  string

	mu                          sync.Mutex
	closed                      bool
	readDeadline, writeDeadline time.Time
	// queue is what has been written and not yet sent. While it is not empty, a
	// goroutine runs deliver.
	queue       []segment
	queuedBytes int
}

type segment struct {
	data []byte
	due  time.Time
}

// await returns once ready, which runs under c.mu, is true.
func (c *conn) await(deadline *time.Time, ready func() bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		switch {
		case c.closed:
			return net.ErrClosed
		case ready():
			return nil
		case !deadline.IsZero() && time.Now().After(*deadline):
			return os.ErrDeadlineExceeded
		}
		c.mu.Unlock()
		time.Sleep(lookInterval)
		c.mu.Lock()
	}
}

// Read holds back the peer's hanging up too. Bytes that are held past the deadline
// are lost, which does no harm: no user of a connection reads on after a timeout.
func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err := c.await(&c.readDeadline, func() bool { return !c.agent.isDeaf(c.addr) }); err != nil {
		return 0, err
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	delay, lost := c.agent.journey(c.addr)
	if lost {
		delay += resendDelay
	}
	direct := false
	err := c.await(&c.writeDeadline, func() bool {
		if direct = len(c.queue) == 0 && delay == 0 && !c.agent.isMute(c.addr); direct {
			return true
		}
		if c.queuedBytes >= sendBufferBytes {
			return false
		}
		c.queue, c.queuedBytes = append(c.queue, segment{bytes.Clone(p), time.Now().Add(delay)}), c.queuedBytes+len(p)
		if len(c.queue) == 1 {
			go c.deliver(c.queue[0])
		}
		return true
	})
	switch {
	case err != nil:
		return 0, err
	case direct:
		return c.Conn.Write(p)
	}
	return len(p), nil
}

// deliver outlives Close, as the kernel's sending does.
func (c *conn) deliver(next segment) {
	for more := true; more; {
		for time.Sleep(time.Until(next.due)); c.agent.isMute(c.addr); {
			time.Sleep(lookInterval)
		}
		_ = c.Conn.SetWriteDeadline(time.Time{}) // it was for a Write that has returned
		_, err := c.Conn.Write(next.data)

		c.mu.Lock()
		c.queue, c.queuedBytes = c.queue[1:], c.queuedBytes-len(next.data)
		if more = len(c.queue) > 0; more {
			next = c.queue[0]
		}
		if err != nil || c.closed && !more {
			_ = c.Conn.Close()
		}
		c.mu.Unlock()
	}
}

func (c *conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed = true; len(c.queue) > 0 {
		return c.Conn.SetReadDeadline(time.Unix(1, 0))
	}
	return c.Conn.Close()
}

func (c *conn) SetDeadline(t time.Time) error {
	_ = c.SetReadDeadline(t) // fails only if the next does
	return c.SetWriteDeadline(t)
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readDeadline = t
	return c.Conn.SetReadDeadline(t)
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writeDeadline = t
	return c.Conn.SetWriteDeadline(t)
}
