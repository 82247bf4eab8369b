package chaos

import (
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/mrnode/mrnode/node/client"
)

func TestASeedGivesOneScheduleWithinThePromises(t *testing.T) {
	for nodes, bearable := range map[int]int{3: 1, 4: 1, 5: 2, 9: 2} {
		for seed := range uint64(50) {
			first, again, other := newSchedule(seed, nodes, nil), newSchedule(seed, nodes, nil), newSchedule(seed+1, nodes, nil)
			seen := map[Kind]bool{}
			for range len(kindTable) {
				round := first.nextRound()
				if !slices.Equal(round, again.nextRound()) || slices.Equal(round, other.nextRound()) {
					t.Fatalf("seed %d does not decide its rounds", seed)
				}
				losses := 0
				for _, planned := range round {
					seen[planned.kind], losses = true, losses+planned.losses
					if planned.losses == everyNode && len(round) > 1 {
						t.Fatalf("seed %d gives %s company", seed, planned.kind)
					}
				}
				if len(round) == 0 || losses > bearable {
					t.Fatalf("seed %d has a round of %d faults that takes %d of %d nodes", seed, len(round), losses, nodes)
				}
			}
			if len(seen) != len(kindTable) {
				t.Fatalf("seed %d reaches only %v", seed, seen)
			}
		}
	}
}

func TestAScheduleKeepsToTheChosenKinds(t *testing.T) {
	for _, kind := range Kinds() {
		round := newSchedule(1, 5, []Kind{kind}).nextRound()
		if len(round) == 0 || slices.ContainsFunc(round, func(planned plannedFault) bool { return planned.kind != kind }) {
			t.Errorf("for %s: %v", kind, round)
		}
	}
}

func TestTheModelTellsPossibleHistoriesFromImpossibleOnes(t *testing.T) {
	type step struct {
		request
		reply
	}
	write := func(v verb, p piece, err error) step { return step{request{verb: v, piece: p}, reply{err: err}} }
	sees := func(name int, pieces ...piece) step {
		if len(pieces) == 0 {
			return step{request{verb: get, name: name}, reply{err: fs.ErrNotExist}}
		}
		return step{request{verb: get, name: name}, reply{file: file{}.with(pieces...)}}
	}
	made, unknown := write(create, 1, nil), client.ErrOutcomeUnknown
	moved := step{request{verb: rename, to: 2}, reply{}}
	for name, c := range map[string]struct {
		steps      []step
		isPossible bool
	}{
		"a plain life":                    {[]step{made, write(extend, 2, nil), moved, sees(2, 1, 2), sees(0)}, true},
		"a lost write":                    {[]step{made, sees(0)}, false},
		"a stale read":                    {[]step{made, write(overwrite, 2, nil), sees(0, 1)}, false},
		"an append that lands twice":      {[]step{made, write(extend, 2, nil), sees(0, 1, 2, 2)}, false},
		"a deleted file that returns":     {[]step{made, write(remove, 0, nil), sees(0, 1)}, false},
		"two creations":                   {[]step{made, write(create, 2, nil)}, false},
		"a file in two places":            {[]step{made, moved, sees(2, 1), sees(0, 1)}, false},
		"a refused write that lands":      {[]step{write(create, 1, client.ErrUnavailable), sees(0, 1)}, false},
		"a doubtful write that is late":   {[]step{write(create, 1, unknown), sees(0), sees(0, 1)}, true},
		"a doubtful write that is lost":   {[]step{write(create, 1, unknown), sees(0)}, true},
		"a doubtful write that is undone": {[]step{write(create, 1, unknown), sees(0, 1), sees(0)}, false},
		"a listing with a wrong size":     {[]step{made, {request{verb: look}, reply{file: file{size: 1}}}}, false},
	} {
		var history []porcupine.Operation
		for i, s := range c.steps {
			operation := porcupine.Operation{Input: s.request, Output: s.reply, Call: int64(2 * i), Return: int64(2*i + 1)}
			if isInDoubt(s.err) {
				operation.Return = math.MaxInt64
			}
			if !tellsNothing(s.request, s.reply) {
				history = append(history, operation)
			}
		}
		if porcupine.CheckOperations(modelFor(history), history) != c.isPossible {
			t.Errorf("%s: want possible = %v", name, c.isPossible)
		}
	}
}

// trueHistory is what clients see of a sound store, some of whose answers are very slow or lost.
func trueHistory(random *rand.Rand) (history []porcupine.Operation) {
	type pending struct {
		porcupine.Operation
		isSlow, isApplied bool
	}
	var open []*pending
	var store files
	doubts := 0
	for clock := int64(1); len(history) < maxGroupOperations || len(open) > 0; clock++ {
		if len(history) < maxGroupOperations && len(open)+doubts < maxOpen {
			r := randomRequest(random.IntN, piece(clock))
			open = append(open, &pending{Operation: porcupine.Operation{Input: r, Call: clock}, isSlow: random.IntN(12) == 0})
			continue
		}
		at := random.IntN(len(open))
		switch p := open[at]; {
		case p.isSlow && random.IntN(40) > 0:
		case !p.isApplied:
			r := p.Input.(request)
			for _, got := range []reply{{err: fs.ErrExist}, {err: fs.ErrNotExist}, {}, {file: file{size: store[r.name].size}}, {file: store[r.name]}} {
				if isPossible, next := store.step(r, got); isPossible && !p.isApplied {
					store, p.Output, p.isApplied = next, got, true
				}
			}
		default:
			if v := p.Input.(request).verb; p.isSlow && doubts < maxGroupDoubts+2 && v != get && v != look {
				p.Output, p.Return = reply{err: client.ErrOutcomeUnknown}, math.MaxInt64
				doubts++
			} else {
				p.Return = clock
			}
			history, open = append(history, p.Operation), slices.Delete(open, at, at+1)
		}
	}
	return history
}

func TestTheSearchFindsEveryTrueOrderInFewSteps(t *testing.T) {
	for seed := range uint64(200) {
		history := trueHistory(rand.New(rand.NewPCG(seed, 0)))
		model, steps := modelFor(history), 0
		step := model.Step
		model.Step = func(s, input, output any) (bool, any) {
			if steps++; steps > 2_000_000 {
				return false, s
			}
			return step(s, input, output)
		}
		if !porcupine.CheckOperations(model, history) {
			t.Errorf("seed %d: no order in %d steps", seed, steps)
		}
	}
}

func TestAnyChangeToAFileShows(t *testing.T) {
	data := slices.Concat(piece(1).bytes(), piece(2).bytes(), piece(3).bytes())
	if pieces, err := piecesIn(data); err != nil || !reflect.DeepEqual(pieces, []piece{1, 2, 3}) {
		t.Fatalf("got %v, %v", pieces, err)
	}
	for at := 0; at < len(data); at += 1 + at/8 {
		flipped := slices.Clone(data)
		flipped[at] ^= 4
		_, flipErr := piecesIn(flipped)
		if cut, cutErr := piecesIn(data[:at]); flipErr == nil || cutErr == nil && len(cut) == 3 {
			t.Errorf("damage at byte %d passes", at)
		}
	}
}

func TestTheJudgeFindsEachKindOfWrongOutput(t *testing.T) {
	input := []string{"b a", "a", "b a"}
	if err := errors.Join(
		wordCountJob.judge(input, []string{"b\t2\n", "", "a\t3\n"}),
		sortJob.judge(input, []string{"a\nb a\n", "b a\n"}),
		scatterJob.judge(input, []string{"b a\na\n", "b a\n"}),
	); err != nil {
		t.Error(err)
	}
	for want, err := range map[string]error{
		"lacks 1 lines and has 1 too many": wordCountJob.judge(input, []string{"a\t2\nb\t2\n"}),
		"lacks 1 lines and has 0":          sortJob.judge(input, []string{"a\nb a\n"}),
		"lacks 0 lines and has 1":          scatterJob.judge(input, []string{"a\nb a\n", "a\nb a\n"}),
		"out of order":                     sortJob.judge(input, []string{"b a\n", "a\nb a\n"}),
		"lines are out of order":           wordCountJob.judge(input, []string{"b\t2\na\t3\n"}),
		"ends within a line":               sortJob.judge(input, []string{"a\nb a\nb a"}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
