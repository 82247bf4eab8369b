package chaos

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Kind is a kind of fault, as --faults names it.
type Kind string

// kindInfo is how a kind is scheduled and carried out.
type kindInfo struct {
	kind Kind
	// losses is how many nodes it takes, of those that the cluster may lose.
	losses int
	// aimed means that it finds its own victim, or needs none.
	aimed bool
	// family allows one of its kinds in a round, since they would get in each other's way.
	family string
	// inject returns once the fault has ended, and reports whether it had an effect.
	inject func(*strike) (hit bool)
}

// everyNode is the losses of a fault that may leave no majority. It destroys
// nothing, and has a round to itself.
const everyNode = -1

var kindTable = []kindInfo{
	{kind: "kill", losses: 1, inject: (*strike).killNode},
	{kind: "kill-job-leader", losses: 1, aimed: true, family: "leader", inject: (*strike).killJobLeader},
	{kind: "kill-catalog-leader", losses: 1, aimed: true, inject: (*strike).killCatalogLeader},
	{kind: "kill-task", aimed: true, family: "task", inject: (*strike).killTasks},
	{kind: "kill-all", losses: everyNode, aimed: true, inject: (*strike).killAll},
	{kind: "kill-majority", losses: everyNode, aimed: true, inject: (*strike).killMajority},
	{kind: "kill-in-write", losses: 1, aimed: true, family: "write", inject: (*strike).killInWrite},
	{kind: "kill-in-commit", losses: 1, aimed: true, family: "leader", inject: (*strike).killInCommit},
	{kind: "stale-leader", losses: 1, aimed: true, family: "leader", inject: (*strike).deposeInCommit},
	{kind: "restart", losses: 1, inject: (*strike).restartNode},
	{kind: "freeze", losses: 1, inject: (*strike).freezeNode},
	{kind: "wipe", losses: 1, inject: (*strike).wipeNode},
	{kind: "join", losses: 1, family: "members", inject: (*strike).grow},
	{kind: "leave", losses: 1, family: "members", inject: (*strike).shrink},
	{kind: "partition", losses: 1, inject: (*strike).partition},
	{kind: "one-way-partition", losses: 1, inject: (*strike).partitionOneWay},
	{kind: "shifting-partitions", losses: everyNode, aimed: true, inject: (*strike).shiftPartitions},
	{kind: "slow-link", aimed: true, family: "slow", inject: (*strike).slowLinks},
	{kind: "lossy-link", aimed: true, family: "lossy", inject: (*strike).lossyLinks},
	{kind: "flip-block", losses: 1, inject: func(s *strike) bool { return s.damageBlocks(flipBit) }},
	{kind: "truncate-block", losses: 1, inject: func(s *strike) bool { return s.damageBlocks(truncate) }},
	{kind: "flip-map-output", aimed: true, family: "output", inject: func(s *strike) bool { return s.damageMapOutput(flipBits) }},
	{kind: "truncate-map-output", aimed: true, family: "output", inject: func(s *strike) bool { return s.damageMapOutput(truncate) }},
	{kind: "full-disk", losses: 1, inject: (*strike).fillDisk},
}

// Kinds lists all kinds of fault.
func Kinds() (kinds []Kind) {
	for _, info := range kindTable {
		kinds = append(kinds, info.kind)
	}
	return kinds
}

// plannedFault is a fault as the seed decides it.
type plannedFault struct {
	*kindInfo
	// It begins delay after its round, and lasts for at least length.
	delay, length time.Duration
	// seed decides its victim and its details.
	seed uint64
}

const (
	maxFaultsPerRound = 4
	// A round's faults begin within maxDelay, so that some meet and some follow each other.
	maxDelay = 1500 * time.Millisecond
	// The lengths straddle the times after which a job's leader is replaced (2 s),
	// gossip gives a node up (3 s) and its data moves (7 s).
	minLength, maxLength = 300 * time.Millisecond, 9 * time.Second
)

// schedule deals rounds. It is a function of its seed, nodes and kinds alone.
type schedule struct {
	random *rand.Rand
	// bearable is promise 5: how many nodes may be lost at once.
	bearable int
	kinds    []*kindInfo
	// deck is shuffled anew when it is empty, so every kind comes once before any comes twice.
	deck []*kindInfo
}

func newSchedule(seed uint64, nodes int, kinds []Kind) *schedule {
	s := &schedule{random: rand.New(rand.NewPCG(seed, 0)), bearable: min(2, (nodes-1)/2)}
	for i := range kindTable {
		if len(kinds) == 0 || slices.Contains(kinds, kindTable[i].kind) {
			s.kinds = append(s.kinds, &kindTable[i])
		}
	}
	return s
}

func (s *schedule) nextRound() (round []plannedFault) {
	for len(round) < maxFaultsPerRound {
		if len(s.deck) == 0 {
			s.deck = slices.Clone(s.kinds)
			s.random.Shuffle(len(s.deck), func(i, j int) { s.deck[i], s.deck[j] = s.deck[j], s.deck[i] })
		}
		at := slices.IndexFunc(s.deck, func(info *kindInfo) bool { return s.fits(round, info) })
		if at < 0 {
			break
		}
		// The square makes most faults short, which leaves time for more of them.
		share := s.random.Float64()
		round = append(round, plannedFault{
			kindInfo: s.deck[at], delay: time.Duration(s.random.Int64N(int64(maxDelay))),
			length: minLength + time.Duration(share*share*float64(maxLength-minLength)), seed: s.random.Uint64(),
		})
		s.deck = slices.Delete(s.deck, at, at+1)
	}
	return round
}

func (s *schedule) fits(round []plannedFault, info *kindInfo) bool {
	losses := info.losses
	for _, planned := range round {
		if planned.losses == everyNode || info.losses == everyNode || info.family != "" && info.family == planned.family {
			return false
		}
		losses += planned.losses
	}
	return losses <= s.bearable
}
