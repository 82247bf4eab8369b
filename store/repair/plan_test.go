package repair

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/placement"
)

// situationOf reads one letter for each of the nodes a, b, c…: - lacks, H holds,
// D damaged, F unfit, ? unsure, X away.
func situationOf(letters string, replication int, moving bool) situation {
	s := situation{replication: replication, moving: moving}
	for i, letter := range letters {
		s.order = append(s.order, placement.NodeID(rune('a'+i)))
		s.standings = append(s.standings, standing(strings.IndexRune("-HDF?X", letter)))
	}
	return s
}

func TestPlans(t *testing.T) {
	for _, c := range []struct {
		why, nodes  string
		replication int
		moving      bool
		takers      string
		urgency     urgency
	}{
		{"all is well", "HHH-", 3, true, "[]", inPlace},
		{"nothing moves without a roster change", "-HHH", 3, false, "[]", inPlace},
		{"a join takes its share", "-HHH", 3, true, "[a]", misplaced},
		{"a short write is topped up", "H-H-", 3, false, "[b]", tooFew},
		{"a restart is waited for", "HXH-", 3, false, "[]", inPlace},
		{"also during a move", "HXH-", 3, true, "[]", inPlace},
		{"but not by a last copy", "HXX--", 3, false, "[d]", lastCopy},
		{"one missed answer is no failure", "H?--", 2, false, "[]", inPlace},
		{"a single copy may be all that is wanted", "XH-", 1, false, "[]", inPlace},
		{"damage is mended in place", "-DHH", 3, false, "[b]", tooFew},
		{"even if no replica is sound", "DDD-", 3, false, "[a b c]", lastCopy},
		{"a full node is passed over", "HFH-", 3, true, "[d]", tooFew},
		{"a small cluster has a copy on each node", "H-", 3, false, "[b]", lastCopy},
	} {
		p := situationOf(c.nodes, c.replication, c.moving).plan()
		if fmt.Sprint(p.takers) != c.takers || p.urgency != c.urgency {
			t.Errorf("%s: %s gives %+v, want the takers %s at urgency %d", c.why, c.nodes, p, c.takers, c.urgency)
		}
	}
}

// Following a plan must end the work, or walks would copy forever.
func TestEveryPlanEndsItsWork(t *testing.T) {
	for code := range 6 * 6 * 6 * 6 * 6 {
		letters := ""
		for rest := code; len(letters) < 5; rest /= 6 {
			letters += string("-HDF?X"[rest%6])
		}
		if !strings.Contains(letters, "H") { // there would be nothing to copy
			continue
		}
		for variant := range 8 {
			s := situationOf(letters, 1+variant/2, variant%2 == 1)
			for _, taker := range s.plan().takers {
				s.standings[taker[0]-'a'] = holds
			}
			if again := s.plan(); len(again.takers) > 0 {
				t.Fatalf("%s at replication %d, moving %t: then %+v", letters, s.replication, s.moving, again)
			}
		}
	}
}
