// Sessions cuts each user's requests into sessions, and files them by the day on
// which they began. It shows a secondary sort, partitioned output, counters and
// bad records. A line of the log is "2026-01-02T15:04:05Z USER PAGE".
//
//	mrnode run ./examples/sessions --gap 30m /logs /sessions
package main

import (
	"errors"
	"flag"
	"iter"
	"strings"
	"time"

	"github.com/mrnode/mrnode/tasks/mr"
)

var gap = flag.Duration("gap", 30*time.Minute, "a longer pause ends a session")

// request is grouped by user, and sorted by moment.
type request = mr.Sorted[string, moment]

// moment has the page too, so that requests at one time have an order.
type moment struct {
	At   time.Time
	Page string
}

type session struct {
	Start     time.Time
	Length    time.Duration
	Requests  int
	FirstPage string
}

var job = mr.Job[request, mr.None]{
	Map:            mr.MapLines(parse),
	Reduce:         mr.ReduceSorted(cutSessions),
	OmitEmptyParts: true,
}

func parse(line string, out *mr.Emitter[request, mr.None]) error {
	stamp, rest, _ := strings.Cut(line, " ")
	user, page, hasPage := strings.Cut(rest, " ")
	if !hasPage {
		return mr.BadRecord(errors.New("it is not TIME USER PAGE"))
	}
	at, err := time.Parse(time.RFC3339, stamp)
	if err != nil {
		return mr.BadRecord(err)
	}
	out.Emit(request{Group: user, Order: moment{at, page}}, mr.None{})
	return nil
}

// cutSessions holds one session at a time, however many requests a user has made.
func cutSessions(user string, requests iter.Seq2[moment, mr.None], out *mr.Emitter[string, session]) error {
	var current session
	emit := func() {
		out.EmitTo("day="+current.Start.Format(time.DateOnly), user, current)
		out.Count("sessions", "all", 1)
		if current.Requests == 1 {
			out.Count("sessions", "bounces", 1)
		}
	}
	for next := range requests {
		if current.Requests > 0 && next.At.Sub(current.Start)-current.Length > *gap {
			emit()
			current = session{}
		}
		if current.Requests == 0 {
			current.Start, current.FirstPage = next.At, next.Page
		}
		current.Length = next.At.Sub(current.Start)
		current.Requests++
	}
	emit()
	return nil
}

func main() { mr.Main(job) }
