package web

import (
	"context"
	"log/slog"
	"net"

	"github.com/mrnode/mrnode/node/client"
	"github.com/mrnode/mrnode/node/gate"
)

// ServeHere serves a cluster's dashboard on this machine's loopback until ctx ends,
// so that a laptop needs no way to a node's HTTP port. A port of zero is any.
func ServeHere(ctx context.Context, c *client.Client, port uint16, announce func(signInLink string)) error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
	if err != nil {
		return err
	}
	var g gate.Gate
	announce(g.SignInLink("http://" + listener.Addr().String()))
	pages := Dashboard(func(context.Context) (*client.Client, func(), error) { return c, func() {}, nil })
	g.Serve(ctx, listener, nil, g.Guard(gate.Door{Handler: pages, TakesBrowsers: true}), slog.Default())
	return nil
}
