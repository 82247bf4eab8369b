package blocks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/gossip"
	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/blockfile"
	"github.com/mrnode/mrnode/store/fsys"
)

// bothKinds are a block for the database and one for a file.
var bothKinds = [][]byte{noise[:100], noise[:3*packetBytes+5]}

func TestBlocksLandOnTheFirstNodesOfTheirOrder(t *testing.T) {
	c, rng := newCluster(t, 4), rand.New(rand.NewPCG(1, 2))
	sizes := []int{0, 1, SmallBytes, SmallBytes + 1, 2 * packetBytes, frameBytes, 2*frameBytes + 777}
	for n := range 4 * len(sizes) {
		id, data, replication := testID(n), noise[n:][:sizes[n/4]], 1+rng.IntN(5)
		w := c.services[c.Node(n%4).ID].Create(t.Context(), id, replication)
		for rest := data; len(rest) > 0; {
			piece := min(len(rest), []int{1, 1000, packetBytes, packetBytes + 1, frameBytes, 3 * frameBytes}[rng.IntN(6)])
			if written, err := w.Write(rest[:piece]); written != piece || err != nil {
				t.Fatalf("wrote %d of %d: %v", written, piece, err)
			}
			rest = rest[piece:]
		}
		holders, err := w.Finish()
		must(t, err)
		c.expectHeld(id, data, holders, c.order(id)[:min(4, replication)]...)
		file, isFile := c.services[holders[0]].OpenLocal(id)
		if isFile != (len(data) > SmallBytes) {
			t.Fatalf("a block of %d bytes: is a file = %v", len(data), isFile)
		}
		if isFile {
			if r, err := blockfile.NewReader(file); err != nil || r.Size() != int64(len(data)) {
				t.Fatalf("the opened replica is not the block: %v", err)
			}
			must(t, file.Close())
		}
	}
	c.expectNoTempFiles("n0", "n1", "n2", "n3")
}

func TestALoneHolderUsesNoConnection(t *testing.T) {
	var w wires
	calls := w.countCalls("blocks.")
	c := newCluster(t, 1, w.install)
	for n, data := range bothKinds {
		c.write("n0", testID(n), data, 3)
		c.expectRead("n0", testID(n), data)
	}
	if calls() != 0 {
		t.Errorf("%d calls", calls())
	}
}

func TestAMajorityIsEnoughAndLessIsNot(t *testing.T) {
	for _, test := range []struct{ nodes, down, replication, wantCopies int }{
		{3, 1, 3, 2}, {3, 2, 3, 0}, {2, 1, 3, 0}, {4, 1, 3, 3}, {4, 2, 3, 0}, {3, 2, 1, 1}, {5, 2, 5, 3},
	} {
		t.Run(fmt.Sprintf("%+v", test), func(t *testing.T) {
			c := newCluster(t, test.nodes)
			// First without gossip noticing, and then with.
			for phase := range 2 {
				for _, node := range c.Nodes()[test.nodes-test.down:] {
					[]func(){node.Disconnect, node.Stop}[phase]()
				}
				for n, data := range bothKinds {
					holders, err := writeBlock(t.Context(), c.services["n0"], testID(2*phase+n), data, test.replication)
					if len(holders) != test.wantCopies || errors.Is(err, fsys.ErrUnavailable) != (test.wantCopies == 0) {
						t.Fatalf("holders %v, error %v", holders, err)
					}
					if err != nil && !strings.Contains(err.Error(), fmt.Sprintf("n%d: ", test.nodes-1)) {
						t.Errorf("the error does not name the missing node: %v", err)
					}
				}
			}
			c.expectNoTempFiles("n0")
		})
	}
}

func TestGossipDoesNotSetTheCopyCount(t *testing.T) {
	c := newCluster(t, 3, func(_ *cluster, config *Config) {
		lagging := &gossip.Table{}
		lagging.Set([]gossip.Member{{ID: "n1", Alive: false}})
		config.View = lagging
	})
	for n, data := range bothKinds {
		c.expectHeld(testID(n), data, c.write("n0", testID(n), data, 3), "n0", "n1", "n2")
	}
}

func TestFullNodesArePassedOver(t *testing.T) {
	c := newCluster(t, 3, func(_ *cluster, config *Config) {
		if config.Network.Self() != "n2" {
			config.ReserveBytes = 1 << 60
		}
	})
	if full, roomy := c.services["n0"].FreeBytes(), c.services["n2"].FreeBytes(); full != 0 || roomy <= 0 {
		t.Errorf("free bytes: %d and %d", full, roomy)
	}
	for n, data := range bothKinds {
		id := []ID{c.idLedBy("n0", "n1"), c.idLedBy("n1", "n0")}[n]
		c.expectHeld(id, data, c.write("n0", id, data, 1), "n2")
		if _, err := writeBlock(t.Context(), c.services["n2"], id, data, 3); !errors.Is(err, ErrFull) || !errors.Is(err, fsys.ErrUnavailable) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnUnfinishedBlockLeavesNothing(t *testing.T) {
	c := newCluster(t, 3)
	for _, byContext := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		w := c.services["n0"].Create(ctx, testID(1), 3)
		_, err := w.Write(noise[:frameBytes])
		must(t, err)
		c.awaitStaged("n1", frameBytes)
		c.awaitStaged("n2", frameBytes)
		if byContext {
			cancel()
		} else {
			w.Abort()
		}
		c.expectNoTempFiles("n0", "n1", "n2")
		if _, err := w.Finish(); !errors.Is(err, context.Canceled) {
			t.Errorf("Finish gave %v", err)
		}
		if _, err := c.read("n0", testID(1), 1); !errors.Is(err, ErrUnreadable) {
			t.Errorf("a read gave %v", err)
		}
		cancel()
	}
}

func TestReplicationBelowOneIsRefused(t *testing.T) {
	s := newCluster(t, 1).services["n0"]
	_, streamed := writeBlock(t.Context(), s, testID(1), noise[:1], 0)
	_, batched := s.WriteBatch(t.Context(), []Block{{ID: testID(1)}}, -1)
	if !errors.Is(streamed, fs.ErrInvalid) || !errors.Is(batched, fs.ErrInvalid) {
		t.Errorf("got %v and %v", streamed, batched)
	}
}

func TestBlocksSpreadOverFoldersAndSurviveARestart(t *testing.T) {
	dirs := []string{t.TempDir(), t.TempDir()}
	c := newCluster(t, 1, func(_ *cluster, config *Config) { config.Dirs = dirs })
	for index := range uint32(4) {
		c.write("n0", ID{Index: index}, bothKinds[1], 1)
	}
	c.write("n0", testID(1), bothKinds[0], 1)
	for _, dir := range dirs {
		if files, _ := filepath.Glob(filepath.Join(dir, "blocks", "??", "*")); len(files) != 2 {
			t.Errorf("%s has %v", dir, files)
		}
	}
	must(t, os.WriteFile(filepath.Join(dirs[0], "blocks", "tmp", "left-by-a-crash"), noise[:10], 0o600))

	dirs[0], dirs[1] = dirs[1], dirs[0]
	s := c.restart("n0")
	if left, _ := os.ReadDir(s.disks[1].tempDir()); len(left) != 0 {
		t.Errorf("left over: %v", left)
	}
	for index := range uint32(4) {
		c.expectRead("n0", ID{Index: index}, bothKinds[1])
	}
	c.expectRead("n0", testID(1), bothKinds[0])
}

func TestAFailedFolderIsPassedOver(t *testing.T) {
	dirs := []string{t.TempDir(), t.TempDir()}
	c := newCluster(t, 1, func(_ *cluster, config *Config) { config.Dirs = dirs })
	must(t, os.RemoveAll(dirs[1]))
	for index := range uint32(2) {
		c.expectHeld(ID{Index: index}, bothKinds[1], c.write("n0", ID{Index: index}, bothKinds[1], 1), placement.NodeID("n0"))
	}
}
