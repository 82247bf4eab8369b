package launch

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"syscall"
)

const (
	// These lie below the ports that Linux gives to outgoing connections, one of
	// which could otherwise take a node's port while it is down.
	firstPort, lastPort = 12000, 32000
	// portsPerNode covers libp2p, gossip and HTTP.
	portsPerNode = 4
	portAttempts = 1000
)

// reservePorts finds a node's ports. Until the reservation is closed no other
// launcher, in any process, takes them.
func reservePorts() (addr string, reservation io.Closer, err error) {
	for range portAttempts {
		port := firstPort + portsPerNode*rand.IntN((lastPort-firstPort)/portsPerNode)
		// An abstract socket is a lock that needs no file and dies with its process.
		reservation, err := net.Listen("unix", fmt.Sprintf("@mrnode-launch-%d", port))
		if err != nil {
			continue
		}
		if areFree(port) {
			return loopback(port), reservation, nil
		}
		_ = reservation.Close()
	}
	return "", nil, errors.New("no free ports on loopback")
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

func areFree(first int) bool {
	// A child forked meanwhile would hold these sockets until its exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for port := first; port < first+portsPerNode; port++ {
		stream, err := net.Listen("tcp", loopback(port))
		if err != nil {
			return false
		}
		_ = stream.Close()
		packets, err := net.ListenPacket("udp", loopback(port))
		if err != nil {
			return false
		}
		_ = packets.Close()
	}
	return true
}
