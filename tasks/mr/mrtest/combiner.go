package mrtest

import (
	"bytes"
	"fmt"
	"os"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/mr/internal/probe"
)

// sample is some encoded values of one key, to try a combiner on. Values of
// different keys are never mixed, since a right combiner might refuse them.
type sample struct {
	probe.Combiner
	stage  int
	key    []byte
	values [][]byte
}

const (
	sampledKeys   = 200
	sampledValues = 5
)

func (r *runner) takeSamples(stage int, combiner probe.Combiner, output shuffle.Output) error {
	file, err := os.Open(output.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	limit := len(r.samples) + sampledKeys
	for _, span := range output.Index {
		records := shuffle.ReadSpan(file, span)
		for more := records.Next(); more && len(r.samples) < limit; {
			s := sample{Combiner: combiner, stage: stage, key: bytes.Clone(records.Key())}
			for isFirst := true; more && (isFirst || !records.StartsGroup()); isFirst, more = false, records.Next() {
				if len(s.values) < sampledValues {
					s.values = append(s.values, bytes.Clone(records.Value()))
				}
			}
			if len(s.values) > 1 {
				r.samples = append(r.samples, s)
			}
		}
		if err := records.Err(); err != nil {
			return err
		}
	}
	return nil
}

// checkAliasing needs no differing result: such a combiner is wrong even where
// it gets away with it, since a map and its spill combine at the same time.
func (r *runner) checkAliasing() error {
	for i, s := range r.samples {
		result := s.Call(s.values[0], s.values[1])
		before := result()
		for _, other := range r.samples[i:min(len(r.samples), i+3)] {
			for _, value := range other.values {
				other.Call(value, other.values[0])
				if after := result(); !bytes.Equal(before, after) {
					return fmt.Errorf("%s returns memory that it uses again: for key %q, Combine(%q, %q) gave %q, which a later call changed to %q; return a, b or a new value",
						r.nameOf(s), s.Key(s.key), s.Value(s.values[0]), s.Value(s.values[1]), s.Value(before), s.Value(after))
				}
			}
		}
	}
	return nil
}

// blameCombiner looks for a law that a combiner breaks. That alone is no fault:
// one that appends is right if Reduce sorts the list.
func (r *runner) blameCombiner(t trial) string {
	for _, s := range r.samples {
		if t.combining == probe.Never && !s.IsReduce {
			continue
		}
		if breach := s.findBreach(); breach != "" {
			return fmt.Sprintf("%s is not %s, for key %q", r.nameOf(s), breach, s.Key(s.key))
		}
	}
	return ""
}

func (s sample) findBreach() string {
	combine := func(a, b []byte) []byte { return s.Call(a, b)() }
	for i, a := range s.values {
		for _, b := range s.values[i+1:] {
			if ab, ba := s.Value(combine(a, b)), s.Value(combine(b, a)); !isSimilar(ab, ba) {
				return fmt.Sprintf("commutative: Combine(%.100q, %.100q) is %.200q, but Combine(%.100[2]q, %.100[1]q) is %.200[4]q", s.Value(a), s.Value(b), ab, ba)
			}
		}
	}
	for _, a := range s.values {
		for _, b := range s.values {
			for _, c := range s.values {
				if left, right := s.Value(combine(combine(a, b), c)), s.Value(combine(a, combine(b, c))); !isSimilar(left, right) {
					return fmt.Sprintf("associative: Combine(Combine(%.100q, %.100q), %.100q) is %.200q, but Combine(%.100[1]q, Combine(%.100[2]q, %.100[3]q)) is %.200[5]q",
						s.Value(a), s.Value(b), s.Value(c), left, right)
				}
			}
		}
	}
	return ""
}

func (r *runner) nameOf(s sample) string {
	if len(r.stages) > 1 {
		return fmt.Sprintf("stage %d's Combine", s.stage+1)
	}
	return "the job's Combine"
}
