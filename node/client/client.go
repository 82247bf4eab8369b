// Package client uses an mrnode cluster from Go. It needs to reach only one node.
//
//	c, err := client.Connect(ctx, client.Options{Nodes: []string{"node1:7070"}, Token: token})
//	...
//	defer c.Close()
//	err = c.Put(ctx, []string{"books"}, "/books", client.PutOptions{})
//
// Cluster paths use slashes, and relative ones start at /user/NAME. Errors about
// missing and existing paths are fs.ErrNotExist and fs.ErrExist.
package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path"
	"strconv"
	"sync"

	"github.com/mrnode/mrnode/gossip/auth"
	"github.com/mrnode/mrnode/gossip/mesh"
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
)

// Options say where the cluster is. The zero value finds a node on this machine.
type Options struct {
	// Nodes are HOST:PORT addresses of members, tried in order. They need Token.
	Nodes []string
	Token string
	// Dir is the directory of a node on this machine, used when Nodes is empty.
	// Without it Connect takes DefaultDir, or if no node was ever started there,
	// a node that runs in a folder of the current directory.
	Dir string
}

// Client is a connection to a cluster. It is safe for concurrent use.
type Client struct {
	peer   *rpc.Client
	hangUp func()
}

// Connect reaches the cluster. ctx bounds only the connecting.
func Connect(ctx context.Context, options Options) (*Client, error) {
	if len(options.Nodes) > 0 {
		return connectRemote(ctx, options.Nodes, options.Token)
	}
	if options.Dir != "" {
		return connectLocal(ctx, options.Dir)
	}
	return discover(ctx)
}

func connectRemote(ctx context.Context, nodes []string, token string) (*Client, error) {
	if token == "" {
		return nil, errors.New("a node's address needs a token; `mrnode token` prints it on any member")
	}
	secret, err := auth.ParseToken(token)
	if err != nil {
		return nil, err
	}
	addrs := make([]string, len(nodes))
	for i, node := range nodes {
		addrs[i] = api.WithDefaultPort(node)
	}
	door, err := mesh.Dial(ctx, secret, addrs)
	if errors.Is(err, auth.ErrWrongToken) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w; check the address, and that the node runs", ErrNoCluster, err)
	}
	return &Client{peer: rpc.NewClient(door.Open), hangUp: door.Close}, nil
}

func connectLocal(ctx context.Context, dir string) (*Client, error) {
	first, err := api.Dial(ctx, dir)
	if errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%w: the node in %s belongs to another user; use --node HOST:PORT with --token", ErrNoCluster, dir)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: no node runs in %s; run `mrnode start`, or name a node with --dir or --node", ErrNoCluster, dir)
	}
	_ = first.Close()
	peer := rpc.NewClient(func(ctx context.Context, _ rpc.Lane) (net.Conn, error) { return api.Dial(ctx, dir) })
	return &Client{peer: peer, hangUp: func() {}}, nil
}

// Close drops the client's connections. Close its open files first.
func (c *Client) Close() {
	c.peer.CloseIdle()
	c.hangUp()
}

// Abs returns the absolute, clean form of a cluster path or pattern.
func Abs(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(home(), name)
}

var home = sync.OnceValue(func() string {
	if current, err := user.Current(); err == nil {
		return "/user/" + current.Username
	}
	return "/user/" + strconv.Itoa(os.Getuid())
})
