package catalog

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mrnode/mrnode/gossip/gossiptest"
	"github.com/mrnode/mrnode/store/fsys"
)

var impatient = Tuning{LockPatience: 50 * time.Millisecond}

func acrossThreeShards(name string) *transaction {
	byShard := map[Shard][]Op{}
	for _, shard := range []Shard{1, 2, 3} {
		byShard[shard] = []Op{Put(at(shard, name), []byte("new")).IfVersion(0)}
	}
	return newTransaction(1, byShard)
}

func (c *testCluster) waitUntilNoTransactionIsLeft() {
	c.t.Helper()
	for _, n := range c.nodes {
		for shard := range Shard(ShardCount) {
			eventually(c.t, "no transaction is left", func() bool {
				return len(n.replicaState(shard).locks) == 0 && len(n.peekAll(shard, decisionPrefix)) == 0
			})
		}
	}
}

func TestATransactionInterruptedAtEachStep(t *testing.T) {
	const decidingStep = 2
	for _, ending := range []string{"readers", "restart", "nobody"} {
		t.Run(ending, func(t *testing.T) {
			c := newCluster(t, 3, impatient)
			for last := range 5 {
				n, name := c.nodes[0], strconv.Itoa(last)
				// The sweep may abort a slow run of the steps, which then starts again.
				eventually(t, "the steps have run", func() bool { return runSteps(n, acrossThreeShards(name), last) == nil })
				switch ending {
				case "restart":
					for _, n := range c.nodes {
						n.kill()
					}
					for _, n := range c.nodes {
						n.restart()
					}
				case "nobody":
					c.waitUntilNoTransactionIsLeft()
				}
				want := ""
				if last >= decidingStep {
					want = "new"
				}
				for _, shard := range []Shard{3, 2, 1} {
					c.nodes[1].expect(at(shard, name), want)
				}
				c.waitUntilNoTransactionIsLeft()
			}
		})
	}
}

func runSteps(n *testNode, tx *transaction, last int) error {
	ctx := n.t.Context()
	if last == 0 {
		delete(tx.participants, 3) // its prepare never arrives
	}
	err := n.prepare(ctx, tx)
	if err == nil && last >= 2 {
		_, err = n.decide(ctx, tx)
	}
	for shard := Shard(2); err == nil && int(shard) < last; shard++ {
		err = n.finish(ctx, lock{shard, tx.txRef}, true)
	}
	return err
}

func TestAnAbortedTransactionCannotCommitLater(t *testing.T) {
	n := newCluster(t, 1, impatient).nodes[0]
	tx := acrossThreeShards("key")
	check(t, n.prepare(t.Context(), tx))
	n.put(at(2, "key"), "other")
	if _, err := n.decide(t.Context(), tx); !errors.Is(err, fsys.ErrConflict) {
		t.Fatalf("the late decision gave %v", err)
	}
	n.expect(at(1, "key"), "")
	n.expect(at(2, "key"), "other")
	n.expect(at(3, "key"), "")
}

func TestAFailedConditionLeavesNothing(t *testing.T) {
	c := newCluster(t, 1, Tuning{})
	n := c.nodes[0]
	for _, taken := range []Shard{1, 2} {
		name := strconv.Itoa(int(taken))
		n.put(at(taken, name), "taken")
		_, err := n.Commit(t.Context(), Put(at(1, name), nil).IfVersion(0), Put(at(2, name), nil).IfVersion(0), Put(at(3, name), nil))
		if conflict, ok := errors.AsType[*ConflictError](err); !ok || conflict.Key != at(taken, name) {
			t.Fatalf("got %v", err)
		}
		n.expect(at(3, name), "")
	}
	c.waitUntilNoTransactionIsLeft()
}

func TestWhichLocksBlock(t *testing.T) {
	locks := lockTable{}.with(preparedRecord{Ops: []Op{Put(at(0, "written"), nil), Check(at(0, "checked")), CheckUnused(at(0, "empty/"))}})
	for _, each := range []struct {
		op      Op
		blocked bool
	}{
		{Check(at(0, "written")), true},
		{CheckUnused(at(0, "wr")), true},
		{Check(at(0, "checked")), false},
		{Delete(at(0, "checked")), true},
		{Put(at(0, "empty/x"), nil), true},
		{Check(at(0, "empty/x")), false},
		{Put(at(0, "free"), nil), false},
	} {
		if blocked := locks.blocking(each.op) != nil; blocked != each.blocked {
			t.Errorf("%+v: blocked is %v", each.op, blocked)
		}
	}
	if (Query{Range: Range{Prefix: "w", Limit: 1}}).blocker(locks) == nil {
		t.Error("a scan passes a locked key")
	}
}

func TestTransfersAddUpWhileNodesJoinAndCrash(t *testing.T) {
	t.Parallel()
	tuning := Tuning{LockPatience: impatient.LockPatience, LogEntries: 4}
	c := &testCluster{t: t, members: gossiptest.New(t, 0), crashable: true, tuning: tuning}
	c.grow(2)
	var calm atomic.Bool
	accounts := []Key{at(0, "account"), at(5, "account"), at(10, "account"), at(15, "account")}
	var workers sync.WaitGroup
	var mu sync.Mutex
	want := make([]int, len(accounts))
	defer workers.Wait()
	defer calm.Store(true)
	for worker := range 4 {
		n, random := c.nodes[worker%2], rand.New(rand.NewPCG(1, uint64(worker)))
		workers.Go(func() {
			for done := 0; done < 15 || !calm.Load(); {
				pair := random.Perm(len(accounts))[:2]
				keys := []Key{accounts[pair[0]], accounts[pair[1]]}
				items, err := n.GetMany(t.Context(), keys)
				if err == nil {
					_, err = n.Commit(t.Context(), add(keys[0], items[0], -1), add(keys[1], items[1], 1))
				}
				if err == nil {
					mu.Lock()
					want[pair[0]], want[pair[1]], done = want[pair[0]]-1, want[pair[1]]+1, done+1
					mu.Unlock()
				} else if !errors.Is(err, fsys.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	for size := 3; size <= 5; size++ {
		c.grow(size)
		for _, n := range c.nodes[2:] {
			n.kill()
		}
		for _, n := range c.nodes[2:] {
			n.restart()
		}
	}
	c.settle()
	calm.Store(true)
	workers.Wait()
	for i, key := range accounts {
		c.nodes[0].expect(key, strconv.Itoa(want[i]))
	}
	c.waitUntilNoTransactionIsLeft()
}

func add(key Key, old Item, amount int) Op {
	balance, _ := strconv.Atoi(string(old.Value))
	return Put(key, []byte(strconv.Itoa(balance+amount))).IfVersion(old.Version)
}
