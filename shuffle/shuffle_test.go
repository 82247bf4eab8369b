package shuffle

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/mrnode/mrnode/shuffle/codec"
)

type record struct{ key, value string }

func compareRecords(a, b record) int {
	return cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.value, b.value))
}

// keyShapes are the kinds of key that the prefix tricks could get wrong.
var keyShapes = map[string]func(r *rand.Rand) string{
	"random":        func(r *rand.Rand) string { return randomText(r, r.IntN(24), 256) },
	"zeros and FFs": func(r *rand.Rand) string { return strings.ReplaceAll(randomText(r, r.IntN(18), 2), "\x01", "\xff") },
	"long prefix":   func(r *rand.Rand) string { return "https://example.org/a/long/path/" + randomText(r, r.IntN(4), 9) },
	"nested":        func(r *rand.Rand) string { return strings.Repeat("a", r.IntN(200)) },
	"all equal":     func(*rand.Rand) string { return "the one and only key" },
	"few":           func(r *rand.Rand) string { return fmt.Sprint(r.IntN(50)) },
	"some huge":     func(r *rand.Rand) string { return randomText(r, 1+6000*oneIf(r.IntN(100) == 0), 4) },
}

func randomText(r *rand.Rand, length, alphabet int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = byte(r.IntN(alphabet))
	}
	return string(text)
}

func memoryOf(size int) []byte { return make([]byte, size) }

func counted(n uint64) string { return string(binary.AppendUvarint(nil, n)) }

func countOf(value []byte) uint64 {
	n, _ := binary.Uvarint(value)
	return n
}

func addCounts(in *Merger, out *Writer) error {
	for more := in.Next(); more; {
		key, sum := bytes.Clone(in.Key()), countOf(in.Value())
		for more = in.Next(); more && !in.StartsGroup(); more = in.Next() {
			sum += countOf(in.Value())
		}
		out.Add(key, []byte(counted(sum)))
	}
	return nil
}

func sumByKey(records []record) []record {
	sums := map[string]uint64{}
	for _, r := range records {
		sums[r.key] += countOf([]byte(r.value))
	}
	var summed []record
	for key, sum := range sums {
		summed = append(summed, record{key, counted(sum)})
	}
	return summed
}

func testConfig(t *testing.T) Config {
	return Config{Dir: t.TempDir(), Codec: codec.Snappy, MergeFactor: 3, MergeBytes: 1 << 24, SpillFraction: 0.8}
}

func mapOutput(t *testing.T, config Config, memoryBytes, partitions int, records []record) (Output, Stats) {
	t.Helper()
	sorter := NewSorter(config, memoryOf(memoryBytes), partitions, ByHash(partitions))
	for _, r := range records {
		sorter.Add([]byte(r.key), []byte(r.value))
	}
	output, stats, err := sorter.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return output, stats
}

func openOutput(t *testing.T, output Output) *os.File {
	file, err := os.Open(output.Path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

// drain also checks the order of the stream, and where it says that groups start.
func drain(t *testing.T, in *Merger) (records []record) {
	t.Helper()
	for in.Next() {
		next := record{string(in.Key()), string(in.Value())}
		order := 1
		if len(records) > 0 {
			order = strings.Compare(next.key, records[len(records)-1].key)
		}
		if order < 0 || in.StartsGroup() != (order > 0) {
			t.Fatalf("record %d, key %q: order %d, StartsGroup %v", len(records), next.key, order, in.StartsGroup())
		}
		records = append(records, next)
	}
	if err := in.Err(); err != nil {
		t.Fatal(err)
	}
	return records
}

func sameRecords(t *testing.T, got, want []record) {
	t.Helper()
	slices.SortFunc(got, compareRecords)
	slices.SortFunc(want, compareRecords)
	if !slices.Equal(got, want) {
		t.Fatalf("got %d records that differ from the %d of the naive run", len(got), len(want))
	}
}

func reduceInput(t *testing.T, config Config, memoryBytes, partition int, outputs []Output) ([]record, Stats) {
	t.Helper()
	inbox := NewInbox(config, memoryOf(memoryBytes))
	defer inbox.Close()
	var fetching sync.WaitGroup
	for i, output := range outputs {
		file, span := openOutput(t, output), output.Index[partition]
		fetching.Go(func() {
			var err error
			if i%4 == 0 {
				err = inbox.AddLocal(i, file, span)
			} else {
				err = inbox.AddRemote(i, io.NewSectionReader(file, span.Offset, span.Length), span)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	fetching.Wait()
	merger, stats, err := inbox.Finish(func(float64) {})
	if err != nil {
		t.Fatal(err)
	}
	return drain(t, merger), stats
}

func TestTinyBuffersGiveWhatANaiveRunGives(t *testing.T) {
	for name, shape := range keyShapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var mapSide, reduceSide Stats
			for seed := range uint64(8) {
				r := rand.New(rand.NewPCG(seed, 1))
				config := Config{Dir: t.TempDir(), Codec: codec.Codec(seed / 2 % 4), MergeFactor: 2 + r.IntN(3), MergeBytes: 1 << (15 + r.IntN(8)), SpillFraction: 0.3 + 0.7*r.Float64()}
				if seed%2 == 1 {
					config.Combine = addCounts
				}
				partitions := 1 + r.IntN(3)
				want := make([][]record, partitions)
				var outputs []Output
				for range 14 {
					records := make([]record, r.IntN(500))
					for i := range records {
						records[i] = record{shape(r), counted(r.Uint64N(1000))}
						p := ByHash(partitions)([]byte(records[i].key))
						want[p] = append(want[p], records[i])
					}
					output, stats := mapOutput(t, config, 2048<<r.IntN(3), partitions, records)
					outputs = append(outputs, output)
					mapSide.Spills, mapSide.Merges = max(mapSide.Spills, stats.Spills), max(mapSide.Merges, stats.Merges)
				}
				for p := range partitions {
					// About four fetches fit, so that some go to memory and memory overflows.
					got, stats := reduceInput(t, config, max(512, 8*int(outputs[1].Index[p].Length)), p, outputs)
					reduceSide.Spills, reduceSide.Merges = reduceSide.Spills+stats.Spills, reduceSide.Merges+stats.Merges
					if config.Combine != nil {
						got, want[p] = sumByKey(got), sumByKey(want[p])
					}
					sameRecords(t, got, want[p])
				}
				if left, _ := os.ReadDir(config.Dir); len(left) != len(outputs) {
					t.Errorf("%d files are left beside %d outputs", len(left), len(outputs))
				}
			}
			if mapSide.Spills < 8 || mapSide.Merges < 3 || reduceSide.Spills == 0 || reduceSide.Merges == 0 {
				t.Errorf("some path did not run: map side %+v, reduce side %+v", mapSide, reduceSide)
			}
		})
	}
}

func TestOneLargeSpillIsSortedByRadix(t *testing.T) {
	for name, shape := range keyShapes {
		r := rand.New(rand.NewPCG(7, 7))
		records := make([]record, 20_000)
		for i := range records {
			records[i] = record{shape(r), counted(uint64(i))}
		}
		output, stats := mapOutput(t, testConfig(t), 8<<20, 1, records)
		if stats.Spills != 1 || stats.Merges != 0 || stats.SpilledRecords != int64(len(records)) {
			t.Errorf("%s: a split that fits should be written once, not %+v", name, stats)
		}
		sameRecords(t, drain(t, ReadSpan(openOutput(t, output), output.Index[0])), records)
	}
}

func TestCombinerRunsAtSpillAndAtMerge(t *testing.T) {
	config := testConfig(t)
	config.Combine = addCounts
	output, stats := mapOutput(t, config, 2048, 1, slices.Repeat([]record{{"a", counted(1)}, {"b", counted(2)}}, 500))
	sameRecords(t, drain(t, ReadSpan(openOutput(t, output), output.Index[0])), []record{{"a", counted(500)}, {"b", counted(1000)}})
	if stats.SpilledRecords > 2*(stats.Spills+stats.Merges) {
		t.Errorf("a spill was not combined: %+v", stats)
	}
}

func TestLargeRecordsNarrowTheMerge(t *testing.T) {
	config := testConfig(t)
	config.MergeFactor, config.MergeBytes = 100, 700_000
	var records []record
	inbox := NewInbox(config, memoryOf(8<<20))
	defer inbox.Close()
	for i := range 20 {
		records = append(records, record{fmt.Sprint(i), strings.Repeat("v", 100_000)})
		output, _ := mapOutput(t, config, 4096, 1, records[i:])
		if err := inbox.AddRemote(i, openOutput(t, output), output.Index[0]); err != nil {
			t.Fatal(err)
		}
	}
	merger, _, err := inbox.Finish(func(float64) {})
	if err != nil {
		t.Fatal(err)
	}
	if width := len(merger.cursors); width > 6 {
		t.Errorf("the last merge holds %d records of 100 kB", width)
	}
	sameRecords(t, drain(t, merger), records)
	if _, stats := mapOutput(t, config, 4096, 1, records); stats.Merges < 9 {
		t.Errorf("20 such spills were merged in %d passes", stats.Merges)
	}
}

func TestDigestTellsRunsApart(t *testing.T) {
	records := []record{{"a", "1"}, {"b", "2"}, {"c", "3"}}
	first, _ := mapOutput(t, testConfig(t), 4096, 2, records)
	again, _ := mapOutput(t, testConfig(t), 4096, 2, records)
	other, _ := mapOutput(t, testConfig(t), 4096, 2, append(records[:2:2], record{"c", "4"}))
	if first.Digest != again.Digest || first.Digest == other.Digest {
		t.Errorf("digests: %x, the same again %x, another %x", first.Digest, again.Digest, other.Digest)
	}
}

func TestAnyDamageIsBlamedOnItsMap(t *testing.T) {
	records := slices.Repeat([]record{{"some key", "some value"}, {"other key", ""}}, 20)
	for _, blockCodec := range []codec.Codec{codec.None, codec.Snappy} {
		config := testConfig(t)
		config.Codec = blockCodec
		output, _ := mapOutput(t, config, 1<<16, 1, records)
		sound, err := os.ReadFile(output.Path)
		if err != nil {
			t.Fatal(err)
		}
		for at := range sound {
			flipped := bytes.Clone(sound)
			flipped[at] ^= 0x80
			for _, damaged := range [][]byte{flipped, sound[:at]} {
				merger := mergePartition([]*run{{data: bytes.NewReader(damaged), index: output.Index, origin: 7}}, 0)
				if merger.Next() {
					t.Fatalf("codec %d: damage at byte %d went unnoticed", blockCodec, at)
				}
				if blamed, ok := errors.AsType[*MapOutputError](merger.Err()); !ok || blamed.Map != 7 {
					t.Fatalf("codec %d, byte %d: %v", blockCodec, at, merger.Err())
				}
			}
		}
	}
}

func TestACutFetchCanBeRepeated(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	records := make([]record, 300)
	for i := range records {
		records[i] = record{key: randomText(r, 12, 256)}
	}
	output, _ := mapOutput(t, testConfig(t), 1<<16, 1, records)
	length := output.Bytes()
	for _, memoryBytes := range []int{512, 1 << 16} { // to disk, and to memory
		inbox := NewInbox(testConfig(t), memoryOf(memoryBytes))
		cut := io.MultiReader(io.LimitReader(openOutput(t, output), length/2), iotest.ErrReader(io.ErrClosedPipe))
		if err := inbox.AddRemote(0, cut, output.Index[0]); !errors.Is(err, ErrCutShort) {
			t.Fatalf("a cut fetch gave %v", err)
		}
		if err := inbox.AddRemote(0, openOutput(t, output), output.Index[0]); err != nil {
			t.Fatal(err)
		}
		merger, _, err := inbox.Finish(func(float64) {})
		if err != nil {
			t.Fatal(err)
		}
		sameRecords(t, drain(t, merger), records)
		inbox.Close()
	}
}

func TestAFailedSpillFailsTheMap(t *testing.T) {
	config := testConfig(t)
	config.Dir += "/missing"
	sorter := NewSorter(config, memoryOf(2048), 1, ByHash(1))
	for range 1000 {
		sorter.Add([]byte("key"), nil)
	}
	if _, _, err := sorter.Finish(); !errors.Is(err, os.ErrNotExist) || sorter.Err() == nil {
		t.Fatalf("got %v", err)
	}
}

func TestRangesAgreeWithASearch(t *testing.T) {
	for name, shape := range keyShapes {
		r := rand.New(rand.NewPCG(5, 5))
		for partitions := 1; partitions < 20; partitions++ {
			sample := make([][]byte, 200)
			for i := range sample {
				sample[i] = []byte(shape(r))
			}
			bounds := Bounds(sample, partitions)
			if !slices.IsSortedFunc(bounds, bytes.Compare) || len(bounds) != partitions-1 {
				t.Fatalf("%s: bounds %q", name, bounds)
			}
			partition := ByRange(bounds)
			for _, key := range slices.Concat(sample, bounds, [][]byte{nil, []byte(shape(r))}) {
				want := 0
				for want < len(bounds) && bytes.Compare(bounds[want], key) <= 0 {
					want++
				}
				if got := partition(key); got != want {
					t.Fatalf("%s: key %q went to %d, not %d", name, key, got, want)
				}
			}
		}
	}
}

func aggregate(t *testing.T, tableBytes int, each func(add func(key string, n uint64))) (got []record, inputs, outputs int64, table *Aggregator[uint64]) {
	config := testConfig(t)
	config.Combine, config.MergeFactor = addCounts, 100
	sorter := NewSorter(config, memoryOf(4<<20), 1, ByHash(1))
	var encoded []byte
	table = NewAggregator(memoryOf(tableBytes), sorter, func(a, b uint64) uint64 { return a + b }, func(n *uint64) []byte {
		encoded = binary.AppendUvarint(encoded[:0], *n)
		return encoded
	})
	each(func(key string, n uint64) { table.Add([]byte(key), n) })
	inputs, outputs = table.Finish()
	output, _, err := sorter.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return drain(t, ReadSpan(openOutput(t, output), output.Index[0])), inputs, outputs, table
}

func TestAggregatorGivesWhatAMapGives(t *testing.T) {
	for name, shape := range keyShapes {
		for _, tableBytes := range []int{1 << 10, 64 << 10, 4 << 20} { // no table, one that overflows, one that grows
			r := rand.New(rand.NewPCG(9, 9))
			var all []record
			got, inputs, outputs, _ := aggregate(t, tableBytes, func(add func(string, uint64)) {
				for range 20_000 {
					key, n := shape(r), r.Uint64N(100)
					all = append(all, record{key, counted(n)})
					add(key, n)
				}
			})
			sameRecords(t, got, sumByKey(all))
			if inputs != int64(len(all)) || tableBytes == 4<<20 && outputs != int64(len(got)) {
				t.Errorf("%s in %d bytes: %d records became %d, for %d keys", name, tableBytes, inputs, outputs, len(got))
			}
		}
	}
}

func TestAggregatorStepsAsideAndReturns(t *testing.T) {
	const unique, repeated = 2_000, 200_000
	_, _, _, table := aggregate(t, 64<<10, func(add func(string, uint64)) {
		for i := range unique {
			add(fmt.Sprint(i), 1)
		}
	})
	if table.resting == 0 {
		t.Error("the table did not step aside for keys that never repeat")
	}
	_, _, outputs, _ := aggregate(t, 64<<10, func(add func(string, uint64)) {
		for i := range unique + repeated {
			add(fmt.Sprint(min(i, unique)), 1)
		}
	})
	if outputs > repeated/10 {
		t.Errorf("the table did not return when keys began to repeat: %d records passed it", outputs)
	}
}
