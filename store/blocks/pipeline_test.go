package blocks

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/blockfile"
	"github.com/mrnode/mrnode/store/fsys"
)

// writeAround writes all of noise, with a fault after the given number of bytes.
func (c *cluster) writeAround(from placement.NodeID, id ID, replication, at int, fault func(*Writer)) ([]placement.NodeID, error) {
	w := c.services[from].Create(c.t.Context(), id, replication)
	defer w.Abort()
	_, err := w.Write(noise[:at])
	must(c.t, err)
	fault(w)
	if _, err := w.Write(noise[at:]); err != nil {
		return nil, err
	}
	return w.Finish()
}

// eachLink runs a test for every remote holder of a block with 3 copies on 5
// nodes, from a writer that is a holder and from one that is not.
func eachLink(t *testing.T, test func(t *testing.T, writer, victim int)) {
	for _, link := range [][2]int{{0, 1}, {0, 2}, {4, 0}, {4, 1}, {4, 2}} {
		t.Run(fmt.Sprintf("writer %d victim %d", link[0], link[1]), func(t *testing.T) { test(t, link[0], link[1]) })
	}
}

func TestADeadLinkIsReplacedInMidBlock(t *testing.T) {
	eachLink(t, func(t *testing.T, writer, victim int) {
		c, id := newCluster(t, 5), testID(1)
		order := c.order(id)
		holders, err := c.writeAround(order[writer], id, 3, pastWindowBytes, func(*Writer) { c.ByID(order[victim]).Disconnect() })
		must(t, err)
		// A dying node may blame its neighbour, so the replacements are not certain.
		if len(holders) != 3 || slices.Contains(holders, order[victim]) || !slices.Contains(holders, order[3]) {
			t.Fatalf("holders %v of the order %v", holders, order)
		}
		c.expectHeld(id, noise, holders, holders...)
		c.expectNoTempFiles(without(order, order[victim])...)
	})
}

func TestAFrozenLinkIsReplacedInMidBlock(t *testing.T) {
	eachLink(t, func(t *testing.T, writer, victim int) {
		t.Parallel()
		var w wires
		c, id := newCluster(t, 5, w.install, shortStalls), testID(1)
		order := c.order(id)
		holders, err := c.writeAround(order[writer], id, 3, pastWindowBytes, func(*Writer) { w.frozen.Store(order[victim], true) })
		must(t, err)
		c.expectHeld(id, noise, holders, without(order[:4], order[victim])...)
	})
}

func TestALinkIsReplacedAfterTheOthersHaveSynced(t *testing.T) {
	var w wires
	c, id := newCluster(t, 5, w.install), testID(1)
	order := c.order(id)
	var once sync.Once
	w.onWrite = func(to placement.NodeID, p []byte) {
		if to == order[2] && bytes.Contains(p, []byte("MRBK")) {
			once.Do(c.ByID(to).Disconnect)
		}
	}
	c.expectHeld(id, noise, c.write(order[4], id, noise, 3), order[0], order[1], order[3])
	c.expectNoTempFiles(order[0], order[1], order[3])
}

func TestAChainIsMendedWhileItsWriterPauses(t *testing.T) {
	c, id := newCluster(t, 4), testID(1)
	order := c.order(id)
	holders, err := c.writeAround(order[0], id, 3, frameBytes, func(*Writer) {
		c.ByID(order[2]).Stop()
		c.awaitStaged(order[3], frameBytes)
	})
	must(t, err)
	c.expectHeld(id, noise, holders, without(order, order[2])...)
}

func TestEveryHolderMayRestartInTurn(t *testing.T) {
	c, id := newCluster(t, 3), testID(1)
	holders, err := c.writeAround("n0", id, 3, frameBytes, func(w *Writer) {
		for _, node := range []placement.NodeID{"n1", "n2", "n1", "n2", "n1"} {
			w.mu.Lock() // a restart so quick that the writer finds the node back
			c.restart(node)
			w.mu.Unlock()
			c.awaitStaged("n1", frameBytes)
			c.awaitStaged("n2", frameBytes)
		}
	})
	must(t, err)
	c.expectHeld(id, noise, holders, "n0", "n1", "n2")
}

func TestTheWritersOwnDiskMayFillInMidBlock(t *testing.T) {
	for _, replication := range []int{1, 2} {
		c, id := newCluster(t, 3), testID(1)
		order := c.order(id)
		holders, err := c.writeAround(order[0], id, replication, pastWindowBytes, func(w *Writer) {
			w.pipeline.local.disk.reserveBytes = 1 << 60
		})
		must(t, err)
		c.expectHeld(id, noise, holders, order[1:1+replication]...)
		c.expectNoTempFiles(order...)
	}
}

func TestAnOnlyHolderIsReplacedOnlyWithinTheWindow(t *testing.T) {
	for _, at := range []int{frameBytes, pastWindowBytes} {
		c, id := newCluster(t, 3), testID(1)
		order := c.order(id)
		holders, err := c.writeAround(order[2], id, 1, at, func(*Writer) { c.ByID(order[0]).Stop() })
		if at < windowBytes {
			must(t, err)
			c.expectHeld(id, noise, holders, order[1])
		} else if !errors.Is(err, fsys.ErrUnavailable) {
			t.Errorf("holders %v, error %v", holders, err)
		}
		c.expectNoTempFiles(order[1:]...)
	}
}

func TestLosingTheMajorityInMidBlockFailsTheWrite(t *testing.T) {
	c := newCluster(t, 3)
	_, err := c.writeAround("n0", testID(1), 3, frameBytes, func(*Writer) {
		c.Node(1).Disconnect()
		c.Node(2).Disconnect()
	})
	if !errors.Is(err, fsys.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
	c.expectNoTempFiles("n0")
}

func TestBytesDamagedOnTheWireAreNotStored(t *testing.T) {
	var w wires
	c := newCluster(t, 3, w.install)
	w.garbled.Store(placement.NodeID("n1"))
	for n, data := range [][]byte{noise[:SmallBytes], noise[:frameBytes]} {
		c.expectHeld(testID(n), data, c.write("n0", testID(n), data, 3), "n0", "n2")
	}
}

func TestASurvivorDoesNotSpreadItsDamage(t *testing.T) {
	c, id := newCluster(t, 4), testID(1)
	order := c.order(id)
	holders, err := c.writeAround(order[3], id, 2, pastWindowBytes, func(*Writer) {
		c.awaitStaged(order[1], pastWindowBytes)
		flipBit(t, filepath.Join(c.services[order[0]].disks[0].tempDir(), c.tempFiles(order[0])[0].Name()), 5)
		c.ByID(order[1]).Stop()
	})
	if !errors.Is(err, fsys.ErrUnavailable) {
		t.Errorf("the only copy of the first packet was damaged, yet: holders %v, error %v", holders, err)
	}
}

func flipBit(t *testing.T, path string, offset int64) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	defer f.Close()
	b := make([]byte, 1)
	_, err = f.ReadAt(b, offset)
	must(t, err)
	_, err = f.WriteAt([]byte{b[0] ^ 1}, offset)
	must(t, err)
}

func TestAnyTwoOfFiveMayDieAtAnyPoint(t *testing.T) {
	c, data := newCluster(t, 5), noise[:3*frameBytes+99]
	for seed := range 20 {
		rng, id := rand.New(rand.NewPCG(uint64(seed), 0)), testID(seed)
		roles := rng.Perm(5)
		w := c.services[c.Node(roles[0]).ID].Create(t.Context(), id, 3)
		var dying sync.WaitGroup
		cuts := []int{0, rng.IntN(len(data)), []int{rng.IntN(len(data)), len(data)}[rng.IntN(2)]}
		slices.Sort(cuts)
		for i := 1; i <= 2; i++ {
			_, err := w.Write(data[cuts[i-1]:cuts[i]])
			must(t, err)
			dying.Go(c.Node(roles[i]).Disconnect)
		}
		_, err := w.Write(data[cuts[2]:])
		must(t, err)
		holders, err := w.Finish()
		dying.Wait()
		if err != nil || len(holders) != 3 {
			t.Fatalf("seed %d: holders %v, error %v", seed, holders, err)
		}
		c.expectHeld(id, data, holders, holders...)
		c.Node(roles[1]).Reconnect()
		c.Node(roles[2]).Reconnect()
	}
}

func TestALateChainCannotOustALaterOne(t *testing.T) {
	c := newCluster(t, 2)
	s, chain := c.services["n0"], []placement.NodeID{"n1"}
	data := noise[:packetBytes]
	sums := blockfile.AppendSums(nil, testID(1), 0, data)
	current := s.newLink(t.Context(), writeRequest{Block: testID(1), Round: 2}, chain, newSignal())
	defer current.close()
	must(t, current.connect(bytes.NewReader(data), packetBytes, sums))

	late := s.newLink(t.Context(), writeRequest{Block: testID(1), Round: 1}, chain, newSignal())
	if err := late.connect(nil, 0, nil); err == nil {
		t.Fatal("the late chain was accepted")
	}
	must(t, current.seal(blockfile.AppendTrailer(nil, testID(1), packetBytes, sums)))
	must(t, current.await(current.durable.Load))
	c.expectHeld(testID(1), data, chain, "n1")
}

func TestAHolderThatCannotForwardDoesNotDiscreditTheOthers(t *testing.T) {
	for _, writer := range []int{0, 3} {
		var network wires
		c, id := newCluster(t, 4, network.install), testID(1)
		order := c.order(id)
		network.walledIn = order[1]
		holders, err := writeBlock(t.Context(), c.services[order[writer]], id, noise[:3*packetBytes], 3)
		if err != nil || len(holders) != 3 {
			t.Errorf("from writer %d: %d holders, %v", writer, len(holders), err)
		}
	}
}
