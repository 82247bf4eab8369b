package api

import (
	"net"
	"strconv"
	"strings"
)

// DefaultPort is where a node takes libp2p connections unless it is told otherwise.
const DefaultPort = 7070

// WithDefaultPort completes a bare host to HOST:PORT.
func WithDefaultPort(addr string) string { return WithPort(addr, DefaultPort) }

// WithPort completes a bare host with the given port.
func WithPort(addr string, port int) string {
	if _, _, err := net.SplitHostPort(addr); err == nil {
		return addr
	}
	return net.JoinHostPort(strings.Trim(addr, "[]"), strconv.Itoa(port))
}
