package api

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// SocketName is the Unix socket in a node's directory. It asks for no token:
// whoever may open it could read the secret beside it as well.
const SocketName = "node.sock"

const (
	// maxSocketPathBytes is the least that any Unix takes.
	maxSocketPathBytes = 103
	socketMode         = 0o600
)

// Listen creates the socket in dir, in place of one that a dead node left. The
// caller must hold the directory's lock, and removes the socket when it is done.
func Listen(ctx context.Context, dir string) (net.Listener, error) {
	_ = os.Remove(filepath.Join(dir, SocketName)) // if it stays, listening fails
	// Linux gives the file the socket's mode, so it is never open to others.
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), socketMode) })
	}}
	listener, err := withSocketPath(dir, func(path string) (net.Listener, error) { return config.Listen(ctx, "unix", path) })
	if err != nil {
		return nil, err
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false) // the short path no longer leads to it
	return listener, nil
}

// Dial connects to the socket in dir.
func Dial(ctx context.Context, dir string) (net.Conn, error) {
	return withSocketPath(dir, func(path string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", path) })
}

// withSocketPath reaches a deep directory through a descriptor, as a socket's
// path must be short.
func withSocketPath[T any](dir string, use func(path string) (T, error)) (none T, err error) {
	path, err := filepath.Abs(filepath.Join(dir, SocketName))
	if err != nil {
		return none, err
	}
	if len(path) <= maxSocketPathBytes {
		return use(path)
	}
	opened, err := os.Open(dir)
	if err != nil {
		return none, err
	}
	defer opened.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", opened.Fd(), SocketName))
}
