package mesh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/mrnode/mrnode/gossip/auth"
	"github.com/mrnode/mrnode/gossip/rpc"
)

// Client reaches a cluster from outside, knowing only addresses and the secret.
type Client struct {
	route  *route
	cancel context.CancelFunc
}

// Dial connects to the first of addrs that answers. When that node is lost, the
// next call goes to another. ctx bounds only the first connection.
func Dial(ctx context.Context, secret auth.Secret, addrs []string) (*Client, error) {
	if len(addrs) == 0 {
		return nil, errors.New("no address to dial")
	}
	end, err := newEndpoint(NewIdentity(), secret, greeting{})
	if err != nil {
		return nil, err
	}
	var preferred atomic.Int64
	life, cancel := context.WithCancel(context.Background())
	c := &Client{cancel: cancel, route: newRoute(life, func(ctx context.Context) (*link, error) {
		var failures error
		first := int(preferred.Load())
		for i := range addrs {
			index := (first + i) % len(addrs)
			l, err := end.dial(ctx, addrs[index], "")
			if err == nil {
				preferred.Store(int64(index))
				return l, nil
			}
			if failures != nil {
				err = fmt.Errorf("%w; %w", failures, err)
			}
			failures = err
		}
		return nil, failures
	})}
	if _, err := c.route.lanes[rpc.Control].connect(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Open is an rpc.Dialer for the methods that nodes serve to clients.
func (c *Client) Open(ctx context.Context, lane rpc.Lane) (net.Conn, error) {
	return c.route.lanes[lane].open(ctx)
}

// Close breaks the client's links.
func (c *Client) Close() { c.cancel() }
