// Round has the jobs that the pagerank program runs, one for each --step. Ranks
// are scaled so that their mean is 1.
package main

import (
	"errors"
	"flag"
	"iter"
	"log"
	"math"
	"slices"
	"strings"

	"github.com/mrnode/mrnode/tasks/mr"
)

var (
	step     = flag.String("step", "", "load, spread or report")
	damping  = flag.Float64("damping", 0.85, "how often a reader follows a link")
	stranded = flag.Float64("stranded", 0, "each page's share of the rank of pages without links")
)

func main() {
	flag.Parse()
	switch *step {
	case "load":
		mr.Main(load)
	case "spread":
		mr.Main(spread)
	case "report":
		mr.Main(report)
	}
	log.Fatal("--step is load, spread or report")
}

type page struct {
	Rank  float64
	Links []string
}

// countRank counts in billionths, since counters are whole numbers.
func countRank(out *mr.Emitter[string, page], name string, rank float64) {
	out.Count("billionths", name, int64(math.Round(rank*1e9)))
}

func emitPage(out *mr.Emitter[string, page], name string, p page) {
	out.Emit(name, p)
	out.Count("pagerank", "pages", 1)
	if len(p.Links) == 0 {
		countRank(out, "stranded", p.Rank)
	}
}

// load turns lines of "FROM TO" into pages.
var load = mr.Job[string, string]{
	Map: mr.MapLines(func(line string, out *mr.Emitter[string, string]) error {
		from, to, _ := strings.Cut(line, " ")
		if from == "" || to == "" {
			return mr.BadRecord(errors.New("it is not FROM TO"))
		}
		out.Emit(from, to)
		out.Emit(to, "") // a page even if it has no links
		return nil
	}),
	Reduce: mr.Reduce(func(name string, targets iter.Seq[string], out *mr.Emitter[string, page]) error {
		var links []string
		for target := range targets {
			if target != "" {
				links = append(links, target)
			}
		}
		slices.Sort(links)
		emitPage(out, name, page{Rank: 1, Links: slices.Compact(links)})
		return nil
	}),
	Output: mr.AsBinary(),
}

// message is rank that comes by a link, or else the page itself.
type message struct {
	Gain float64
	Self *page
}

func merge(a, b message) message {
	if a.Gain += b.Gain; a.Self == nil {
		a.Self = b.Self
	}
	return a
}

// spread passes each page's rank along its links.
var spread = mr.Job[string, message]{
	Map: mr.MapBinary(func(name string, p page, out *mr.Emitter[string, message]) error {
		out.Emit(name, message{Self: &p})
		for _, link := range p.Links {
			out.Emit(link, message{Gain: p.Rank / float64(len(p.Links))})
		}
		return nil
	}),
	Combine: merge,
	Reduce: mr.Reduce(func(name string, messages iter.Seq[message], out *mr.Emitter[string, page]) error {
		var all message
		for m := range messages {
			all = merge(all, m)
		}
		rank := 1 - *damping + *damping*(all.Gain+*stranded)
		countRank(out, "change", math.Abs(rank-all.Self.Rank))
		emitPage(out, name, page{rank, all.Self.Links})
		return nil
	}),
	Output: mr.AsBinary(),
}

// report writes each rank and its page as text, highest first.
var report = mr.Job[mr.Desc[float64], string]{
	Map: mr.MapBinary(func(name string, p page, out *mr.Emitter[mr.Desc[float64], string]) error {
		out.Emit(mr.Desc[float64]{Value: p.Rank}, name)
		return nil
	}),
	TotalOrder: true,
}
