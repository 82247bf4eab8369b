package gossip

import (
	"context"
	"net"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/mrnode/mrnode/gossip/fault"
)

// faultyTransport is memberlist's own, under the rules of package fault.
type faultyTransport struct{ *memberlist.NetTransport }

// obeyFaults changes nothing in a node that takes no faults.
func obeyFaults(list *memberlist.Config) error {
	if !fault.Attached() {
		return nil
	}
	sockets, err := memberlist.NewNetTransport(&memberlist.NetTransportConfig{BindAddrs: []string{list.BindAddr}, BindPort: list.BindPort, Logger: list.Logger})
	list.Transport = faultyTransport{sockets}
	return err
}

func (t faultyTransport) WriteToAddress(datagram []byte, to memberlist.Address) (time.Time, error) {
	fault.SendDatagram(to.Addr, datagram, func(datagram []byte) { _, _ = t.NetTransport.WriteToAddress(datagram, to) })
	return time.Now(), nil
}

func (faultyTransport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	return fault.Dial(context.Background(), to.Addr, timeout)
}
