package node

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/mrnode/mrnode/node/api"
)

const (
	// maxPort leaves room for PORT+1, which is gossip's, and PORT+2, which is HTTP's.
	maxPort = math.MaxUint16 - 2
	// maxHostBytes is far above real names, and fits gossip's tags.
	maxHostBytes = 150
	// resolveTimeout keeps a dead name server from stalling a node.
	resolveTimeout = 5 * time.Second
)

func splitAddr(addr string) (host string, port uint16, err error) {
	host, digits, err := net.SplitHostPort(addr)
	number, portErr := strconv.ParseUint(digits, 10, 16)
	if err != nil || portErr != nil || number == 0 || number > maxPort || len(host) > maxHostBytes {
		return "", 0, fmt.Errorf("%q is not HOST:PORT with a port from 1 to %d", addr, maxPort)
	}
	return host, uint16(number), nil
}

// resolve prefers IPv4, so that a name means the same to every node.
func resolve(ctx context.Context, addr string) (netip.AddrPort, error) {
	host, port, err := splitAddr(addr)
	if err != nil || host == "" {
		return netip.AddrPortFrom(netip.IPv4Unspecified(), port), err
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return netip.AddrPort{}, err
	}
	best := max(0, slices.IndexFunc(ips, func(ip netip.Addr) bool { return ip.Unmap().Is4() }))
	return netip.AddrPortFrom(ips[best].Unmap(), port), nil
}

func gossipBeside(addr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(addr.Addr(), addr.Port()+1)
}

// addresses say where a node listens, and where the others reach it.
type addresses struct {
	bind, advertise netip.AddrPort
	// text is advertise as the user wrote it, since a name may outlive its address.
	text string
}

// findAddresses takes the address of a member, if one is known, as a hint at
// which of the machine's addresses the cluster can reach.
func findAddresses(ctx context.Context, settings Settings, member string) (found addresses, err error) {
	switch {
	case settings.Listen != "":
		found.bind, err = resolve(ctx, api.WithDefaultPort(settings.Listen))
	case member != "":
		var ip netip.Addr
		ip, err = sourceToward(ctx, member)
		found.bind = netip.AddrPortFrom(ip, api.DefaultPort)
	default:
		found.bind = netip.AddrPortFrom(loopback, api.DefaultPort)
	}
	if err != nil {
		return found, fmt.Errorf("find the address to listen on: %w; set --listen", err)
	}

	if settings.Advertise != "" {
		found.text = api.WithPort(settings.Advertise, int(found.bind.Port()))
		if found.advertise, err = resolve(ctx, found.text); err == nil && found.advertise.Addr().IsUnspecified() {
			err = fmt.Errorf("others cannot dial %s; give an address of this machine", found.text)
		}
		if err != nil {
			return found, fmt.Errorf("--advertise: %w", err)
		}
		return found, nil
	}
	found.advertise = found.bind
	if found.bind.Addr().IsUnspecified() {
		found.advertise = netip.AddrPortFrom(outwardIP(ctx, member), found.bind.Port())
	}
	found.text = found.advertise.String()
	return found, nil
}

// isOnThisMachine is false for an IP:PORT that the machine has lost, as to a new DHCP lease.
func isOnThisMachine(addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(each net.Addr) bool { return strings.HasPrefix(each.String(), host+"/") })
}

// sourceToward returns the local address that reaches addr. It sends nothing.
func sourceToward(ctx context.Context, addr string) (netip.Addr, error) {
	target, err := resolve(ctx, addr)
	if err != nil {
		return netip.Addr{}, err
	}
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(target))
	if err != nil {
		return netip.Addr{}, err
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap(), nil
}

// defaultRoute matches a line of the kernel's table whose destination and mask are zero.
var defaultRoute = regexp.MustCompile(`(?m)^(\S+)\t0{8}(?:\t\S+){5}\t0{8}\t`)

// outwardIP guesses how other machines reach this one: by the way to a member,
// else by its first IPv4 address, else by any. The interface of the default
// route comes first, since others may be Docker's or a VPN's.
func outwardIP(ctx context.Context, member string) netip.Addr {
	if ip, err := sourceToward(ctx, member); err == nil && !ip.IsLoopback() {
		return ip
	}
	best := loopback
	interfaces, _ := net.Interfaces()
	routes, _ := os.ReadFile("/proc/net/route")
	if route := defaultRoute.FindSubmatch(routes); route != nil {
		if outward, err := net.InterfaceByName(string(route[1])); err == nil {
			interfaces = slices.Insert(interfaces, 0, *outward)
		}
	}
	for _, each := range interfaces {
		addrs, _ := each.Addrs()
		for _, addr := range addrs {
			prefix, err := netip.ParsePrefix(addr.String())
			switch ip := prefix.Addr(); {
			case err != nil || each.Flags&net.FlagRunning == 0 || !ip.IsGlobalUnicast():
			case ip.Is4():
				return ip
			case best.IsLoopback():
				best = ip
			}
		}
	}
	return best
}

// listenError matches by text, as memberlist does not wrap its errors.
func listenError(addr netip.AddrPort, err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, syscall.EADDRINUSE.Error()):
		return fmt.Errorf("%s is in use (a node takes PORT to PORT+2); choose another port with --listen", addr)
	case strings.Contains(text, syscall.EADDRNOTAVAIL.Error()):
		return fmt.Errorf("%s is not an address of this machine; choose another with --listen", addr.Addr())
	}
	return errors.New(strings.ReplaceAll(err.Error(), "\n", " "))
}
