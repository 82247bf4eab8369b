package placement

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func key(i int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(i)) }

// randomNodes have capacities of 1 to 4 TiB, given in bytes.
func randomNodes(random *rand.Rand, count, zones int) []Node {
	nodes := make([]Node, count)
	for i := range nodes {
		nodes[i] = Node{
			ID:     NodeID(fmt.Sprintf("node-%x", random.Uint64())),
			Zone:   fmt.Sprint("zone-", i%zones),
			Weight: (1 + random.Uint64N(4)) << 40,
		}
	}
	return nodes
}

func requireWithinTenPercent(t *testing.T, what string, got int, want float64) {
	t.Helper()
	if math.Abs(float64(got)-want) > want/10 {
		t.Errorf("%s: %d, want %.0f within 10%%", what, got, want)
	}
}

func TestFirstChoicesFollowWeights(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, shape := range []struct{ nodes, zones int }{{2, 1}, {3, 3}, {7, 2}, {16, 16}} {
		nodes := randomNodes(random, shape.nodes, shape.zones)
		ring, keys := NewRing(nodes), 4000*shape.nodes
		counts := map[NodeID]int{}
		for i := range keys {
			counts[ring.Order(key(i))[0]]++
		}
		var total float64
		for _, node := range nodes {
			total += float64(node.Weight)
		}
		for _, node := range nodes {
			requireWithinTenPercent(t, fmt.Sprint(shape, node), counts[node.ID], float64(keys)*float64(node.Weight)/total)
		}
	}
}

func TestReplicasBalanceOverEqualNodes(t *testing.T) {
	const keys, replicas = 20_000, 3
	nodes := randomNodes(rand.New(rand.NewPCG(2, 2)), 12, 4)
	for i := range nodes {
		nodes[i].Weight = 1
	}
	ring, counts := NewRing(nodes), map[NodeID]int{}
	for i := range keys {
		for _, id := range ring.Order(key(i))[:replicas] {
			counts[id]++
		}
	}
	for _, node := range nodes {
		requireWithinTenPercent(t, string(node.ID), counts[node.ID], keys*replicas/float64(len(nodes)))
	}
}

func TestAJoinMovesOnlyTheNewcomersShare(t *testing.T) {
	const keys, replicas = 10_000, 3
	random := rand.New(rand.NewPCG(3, 3))
	for _, shape := range []struct{ nodes, zones int }{{4, 4}, {6, 1}, {12, 3}, {12, 12}} {
		nodes := randomNodes(random, shape.nodes, shape.zones)
		for i := range nodes {
			nodes[i].Weight = 100
		}
		newcomer := nodes[0].ID
		before, after := NewRing(nodes[1:]), NewRing(nodes)
		moved := 0
		for i := range keys {
			held := before.Order(key(i))[:replicas]
			for _, id := range after.Order(key(i))[:replicas] {
				if slices.Contains(held, id) {
					continue
				}
				if id != newcomer {
					t.Fatalf("%v: key %d moved between old nodes, to %s", shape, i, id)
				}
				moved++
			}
		}
		requireWithinTenPercent(t, fmt.Sprint("copies moved in ", shape), moved, keys*replicas/float64(shape.nodes))
	}
}

func TestOrderSpreadsZonesAndHoldsEveryNodeOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for trial := range 500 {
		count := 1 + random.IntN(15)
		zones := 1 + random.IntN(count)
		nodes := randomNodes(random, count, zones)
		order := NewRing(nodes).Order(key(trial))

		zoneOf := map[NodeID]string{}
		for _, node := range nodes {
			zoneOf[node.ID] = node.Zone
		}
		used := map[string]bool{}
		for _, id := range order[:zones] {
			used[zoneOf[id]] = true
		}
		if len(used) != zones {
			t.Fatalf("the first %d nodes span %d zones", zones, len(used))
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(order))); len(order) != count || len(distinct) != count {
			t.Fatalf("order %v does not hold each of %d nodes once", order, count)
		}
		random.Shuffle(count, func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		if again := NewRing(nodes).Order(key(trial)); !slices.Equal(order, again) {
			t.Fatalf("order depends on how nodes were listed: %v, then %v", order, again)
		}
	}
}

func TestWeightlessNodeComesLast(t *testing.T) {
	ring := NewRing([]Node{{"a", "x", 1}, {"b", "x", math.MaxUint64}, {"idle", "y", 0}})
	for i := range 100 {
		if order := ring.Order(key(i)); !slices.Equal(order, []NodeID{"b", "a", "idle"}) {
			t.Fatalf("key %d: %v", i, order)
		}
	}
	if order := NewRing(nil).Order(key(0)); len(order) != 0 {
		t.Errorf("an empty ring gave %v", order)
	}
}

// Stored blocks are found by the order, so it must never change.
func TestOrderIsFrozen(t *testing.T) {
	ring := NewRing([]Node{{"a", "x", 1}, {"b", "x", 2}, {"c", "y", 3}, {"d", "z", 1}})
	got := ""
	for i := range 8 {
		for _, id := range ring.Order(key(i)) {
			got += string(id)
		}
		got += " "
	}
	if want := "adcb bdca dacb cadb bcda cbda cbda bcda "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNegativeLog2AgreesWithFloatingPoint(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	inputs := []uint64{1, 3, 1 << 63, math.MaxUint64}
	for range 1000 {
		inputs = append(inputs, random.Uint64()>>random.IntN(64)|1)
	}
	for _, x := range inputs {
		got, want := float64(negativeLog2(x))/(1<<fractionBits), 64-math.Log2(float64(x))
		if got == 0 || math.Abs(got-want) > 1e-6 {
			t.Errorf("negativeLog2(%d) = %v, want %v", x, got, want)
		}
	}
}
