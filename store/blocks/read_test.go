package blocks

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/mrnode/mrnode/gossip"
	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/blockfile"
	"github.com/mrnode/mrnode/store/fsys"
)

func (c *cluster) path(node placement.NodeID, id ID) string {
	return c.services[node].disks[0].path(id)
}

func TestRangesSurviveDamageInEveryReplica(t *testing.T) {
	c, id, rng := newCluster(t, 4), testID(1), rand.New(rand.NewPCG(3, 4))
	data := noise[:frameBytes+4*packetBytes+123]
	holders := c.write("n0", id, data, 3)
	// Each packet is left sound on one holder, or on all.
	for packet := range blockfile.Packets(int64(len(data))) {
		if sound := rng.IntN(6); sound < 3 {
			for _, node := range without(holders, holders[sound]) {
				flipBit(t, c.path(node, id), int64(packet*packetBytes+rng.IntN(100)))
			}
		}
	}
	point := func() int {
		near := rng.IntN(22)*packetBytes + []int{0, 0, -1, 1, rng.IntN(packetBytes)}[rng.IntN(5)]
		return min(len(data), max(0, near))
	}
	buffer := make([]byte, 2*frameBytes)
	for trial := range 120 {
		a, b := point(), point()
		from, to := min(a, b), max(a, b)
		r := c.services[c.Node(trial%4).ID].Read(t.Context(), id, int64(from), int64(to-from))
		for at := from; ; {
			n, err := r.Read(buffer[:[]int{1, 4096, packetBytes, packetBytes + 1, len(buffer)}[rng.IntN(5)]])
			if errors.Is(err, io.EOF) && at == to {
				break
			}
			if err != nil || n == 0 || at+n > to || !bytes.Equal(buffer[:n], data[at:at+n]) {
				t.Fatalf("trial %d, bytes %d to %d: %d bytes at %d, error %v", trial, from, to, n, at, err)
			}
			at += n
		}
		must(t, r.Close())
	}
}

func TestBadReplicasAreNeverReturned(t *testing.T) {
	c, data := newCluster(t, 3), bothKinds[1]
	c.write("n0", testID(100), noise[1:][:len(data)], 3)
	for n, damage := range []func(node placement.NodeID, path string){
		func(_ placement.NodeID, path string) { flipBit(t, path, packetBytes+1) },
		func(_ placement.NodeID, path string) { must(t, os.Truncate(path, 2*packetBytes)) },
		func(_ placement.NodeID, path string) { must(t, os.Truncate(path, 0)) },
		func(node placement.NodeID, path string) {
			must(t, os.Remove(path))
			must(t, os.Link(c.path(node, testID(100)), path))
		},
	} {
		id := testID(n)
		for _, node := range c.write("n0", id, data, 3) {
			c.expectRead("n0", id, data)
			damage(node, c.path(node, id))
		}
		got, err := c.read("n0", id, len(data))
		if !errors.Is(err, ErrUnreadable) || !errors.Is(err, blockfile.ErrCorrupt) || !bytes.HasPrefix(data, got) {
			t.Errorf("damage %d: %d bytes, error %v", n, len(got), err)
		}
	}
}

func TestSmallBlocksAreCheckedToo(t *testing.T) {
	c, id, data := newCluster(t, 2), testID(1), bothKinds[0]
	damaged := blockfile.Encode(id, data)
	damaged[3] ^= 1
	refs := []Ref{{id, int64(len(data))}}
	for _, node := range c.write("n0", id, data, 2) {
		c.expectRead("n0", id, data)
		if got, err := c.services["n0"].ReadBatch(t.Context(), refs); err != nil || !bytes.Equal(got[0], data) {
			t.Fatalf("with a sound replica left: %v", err)
		}
		must(t, c.services[node].config.DB.Set(keyOf(id), damaged, nil))
	}
	_, streamed := c.read("n0", id, len(data))
	_, batched := c.services["n0"].ReadBatch(t.Context(), refs)
	if !errors.Is(streamed, blockfile.ErrCorrupt) || !errors.Is(batched, blockfile.ErrCorrupt) {
		t.Errorf("got %v and %v", streamed, batched)
	}
}

func TestAReadGoesOnWhenItsHolderFails(t *testing.T) {
	for name, fault := range map[string]func(*cluster, *wires, placement.NodeID){
		"dead":    func(c *cluster, _ *wires, node placement.NodeID) { c.ByID(node).Disconnect() },
		"frozen":  func(_ *cluster, w *wires, node placement.NodeID) { w.frozen.Store(node, true) },
		"garbled": func(_ *cluster, w *wires, node placement.NodeID) { w.garbled.Store(node) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var w wires
			c, id := newCluster(t, 3, w.install, shortStalls), testID(1)
			order := c.order(id)
			c.write(order[0], id, noise, 2)
			r := c.services[order[2]].Read(t.Context(), id, 0, int64(len(noise)))
			defer r.Close()
			got := make([]byte, len(noise))
			_, err := io.ReadFull(r, got[:1000])
			must(t, err)
			fault(c, &w, order[0])
			if _, err = io.ReadFull(r, got[1000:]); err != nil || !bytes.Equal(got, noise) {
				t.Fatalf("wrong bytes, or error %v", err)
			}
			if r.order[0] != order[1] {
				t.Errorf("the read ended at %s", r.order[0])
			}
		})
	}
}

func TestBlocksAreFoundAfterTheRingHasChanged(t *testing.T) {
	c := newCluster(t, 1)
	var batch []Block
	for n := range 12 {
		batch = append(batch, Block{testID(n), bothKinds[n%2]})
	}
	_, err := c.services["n0"].WriteBatch(t.Context(), batch, 3)
	must(t, err)
	for range 5 {
		c.join()
	}
	c.Node(0).Update(func(m *gossip.Member) { m.Alive = false })
	for _, block := range batch {
		c.expectRead("n5", block.ID, block.Data)
	}
	c.expectBatch("n4", batch)

	c.services["n3"].config.Ring = func() *placement.Ring { return placement.NewRing([]placement.Node{{ID: "n3", Weight: 1}}) }
	c.expectBatch("n3", batch)
}

func TestReadErrorsTellTheCause(t *testing.T) {
	c := newCluster(t, 2)
	if _, err := c.read("n0", testID(999), 1); !errors.Is(err, ErrUnreadable) || errors.Is(err, fsys.ErrUnavailable) {
		t.Errorf("a block that nobody has: %v", err)
	}
	id := c.idLedBy("n1")
	c.write("n0", id, bothKinds[1], 1)
	for _, node := range []placement.NodeID{"n0", "n1"} {
		if _, err := c.read(node, id, len(bothKinds[1])+1); !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("past the end: %v", err)
		}
	}
	c.Node(1).Stop()
	if _, err := c.read("n0", id, 1); !errors.Is(err, fsys.ErrUnavailable) {
		t.Errorf("a block whose holder is down: %v", err)
	}
}

func TestReadsPreferSelfThenZoneThenLowLoad(t *testing.T) {
	c, id := newCluster(t, 6), testID(1)
	ring := c.Ring()
	order := c.order(id)
	c.services[order[5]].config.Ring = func() *placement.Ring { return ring }
	c.ByID(order[0]).Update(func(m *gossip.Member) { m.Load = 0.5 })
	c.ByID(order[2]).Update(func(m *gossip.Member) { m.Load, m.Zone = 0.9, "here" })
	c.ByID(order[3]).Stop()
	c.ByID(order[5]).Update(func(m *gossip.Member) { m.Zone = "here" })
	if got, want := c.services[order[5]].survey().readOrder(id), pick(order, []int{5, 2, 1, 0, 4, 3}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestADoubtedHolderIsTriedLast(t *testing.T) {
	c, id := newCluster(t, 3), testID(1)
	order := c.order(id)
	c.write(order[0], id, noise, 2)
	for i, doubted := range order[:2] {
		r := c.services[order[2]].Read(fsys.Doubting(t.Context(), doubted), id, 0, int64(len(noise)))
		if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, noise) || r.order[0] != order[1-i] {
			t.Errorf("doubting %s, the read ended at %s with %v", doubted, r.order[0], err)
		}
		must(t, r.Close())
	}
}
