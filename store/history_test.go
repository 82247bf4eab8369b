package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/mrnode/mrnode/store/catalog"
	"github.com/mrnode/mrnode/store/fsys"
)

// contested lie in two folders, so that a rename may or may not span shards.
var contested = [...]string{"/left/a", "/left/b", "/right/a", "/right/b"}

// holdings has the stamp of the file at each contested name, or zero.
type holdings [len(contested)]int64

type request struct {
	verb     string
	name, to int
	stamp    int64
}

type reply struct {
	stamp int64
	err   error
}

// step is promise 2: each request takes effect at one moment, or not at all.
func (h holdings) step(r request, got reply) (bool, holdings) {
	exists := h[r.name] != 0
	inTheWay := r.verb == "create" && exists || r.verb == "rename" && h[r.to] != 0
	missing := !exists && r.verb != "create" && r.verb != "overwrite"
	switch unknown := errors.Is(got.err, fsys.ErrOutcomeUnknown); {
	case errors.Is(got.err, fsys.ErrUnavailable):
		return true, h
	case errors.Is(got.err, fs.ErrExist):
		return inTheWay, h
	case errors.Is(got.err, fs.ErrNotExist):
		return missing, h
	case inTheWay || missing:
		return unknown, h
	case got.err != nil && !unknown:
		return false, h
	}
	switch r.verb {
	case "read":
		return got.stamp == h[r.name], h
	case "create", "overwrite":
		h[r.name] = r.stamp
	case "rename":
		h[r.to], h[r.name] = h[r.name], 0
	default:
		h[r.name] = 0
	}
	return true, h
}

var namespaceModel = porcupine.Model{
	Init: func() any { return holdings{} },
	Step: func(state, input, output any) (bool, any) {
		return state.(holdings).step(input.(request), output.(reply))
	},
}

func (n *testNode) serve(r request) reply {
	ctx, name := n.t.Context(), contested[r.name]
	switch r.verb {
	case "create", "overwrite":
		item := BatchItem{Path: name, Data: fmt.Append(nil, r.stamp), ModTime: r.stamp}
		return reply{err: n.PutBatch(ctx, []BatchItem{item}, WriteOptions{Overwrite: r.verb == "overwrite"})}
	case "rename":
		return reply{err: n.Rename(ctx, name, contested[r.to])}
	case "remove", "trash":
		return reply{err: Only(n.RemoveEach(ctx, []string{name}, RemoveOptions{ToTrash: r.verb == "trash"}))}
	}
	file, err := n.Stat(ctx, name)
	if err != nil {
		return reply{err: err}
	}
	// The version that was found may be purged since, but never reads as another.
	data, err := n.readAll(file)
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fsys.ErrUnavailable) && string(data) != fmt.Sprint(file.ModTime) {
		n.t.Errorf("version %d reads as %q (%v)", file.ModTime, data, err)
	}
	return reply{stamp: file.ModTime}
}

func TestHistoriesAreLinearizableWhileANodeIsCutOff(t *testing.T) {
	const clients, requests = 6, 600
	nodes := newCluster(t, 3)
	must(nodes[0].change(t.Context(), "mkdir", nil, func(plan *tree) error {
		return errors.Join(plan.createFolder(plan.slot("/left"), 1, entryRecord{}), plan.createFolder(plan.slot("/right"), catalog.ShardCount-1, entryRecord{}))
	}))(t)
	verbs := []string{"create", "create", "overwrite", "rename", "rename", "rename", "remove", "trash", "read", "read", "read"}
	var clock, begun atomic.Int64
	var histories [clients][]porcupine.Operation
	var running sync.WaitGroup
	for client := range clients {
		running.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(client)))
			for stamp := begun.Add(1); stamp <= requests; stamp = begun.Add(1) {
				switch stamp {
				case requests / 3:
					nodes[2].member.Stop()
				case requests / 2:
					nodes[2].member.Start()
				}
				r := request{verbs[random.IntN(len(verbs))], random.IntN(len(contested)), random.IntN(len(contested)), stamp}
				call := clock.Add(1)
				got := nodes[client%len(nodes)].serve(r)
				done := porcupine.Operation{ClientId: client, Input: r, Call: call, Output: got, Return: clock.Add(1)}
				if errors.Is(got.err, fsys.ErrOutcomeUnknown) {
					done.Return = math.MaxInt64
				}
				histories[client] = append(histories[client], done)
			}
		})
	}
	running.Wait()

	history := slices.Concat(histories[:]...)
	if !porcupine.CheckOperations(namespaceModel, history) {
		t.Fatalf("no order explains this history:\n%v", history)
	}
	for _, verb := range verbs {
		if !slices.ContainsFunc(history, func(o porcupine.Operation) bool { return o.Input.(request).verb == verb && o.Output.(reply).err == nil }) {
			t.Errorf("no %s succeeded", verb)
		}
	}
	must(nodes[0].RemoveEach(t.Context(), []string{"/left", "/right", TrashRoot}, RemoveOptions{Recursive: true}))(t)
	waitUntilEmpty(nodes)
}

func TestTheModelRefusesAFileInTwoPlaces(t *testing.T) {
	history := []porcupine.Operation{
		{Input: request{verb: "create", stamp: 7}, Output: reply{}, Call: 1, Return: 2},
		{Input: request{verb: "rename", to: 2}, Output: reply{}, Call: 3, Return: 8},
		{Input: request{verb: "read", name: 2}, Output: reply{stamp: 7}, Call: 4, Return: 5},
		{Input: request{verb: "read"}, Output: reply{stamp: 7}, Call: 6, Return: 7},
	}
	if !porcupine.CheckOperations(namespaceModel, history[:3]) || porcupine.CheckOperations(namespaceModel, history) {
		t.Fatal("the model does not tell a rename that is atomic from one that is not")
	}
}
