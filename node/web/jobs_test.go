package web

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

func TestAHugeJobMakesASmallPage(t *testing.T) {
	const tasks, slots = 10_000, 40
	start := time.Now().Add(-time.Hour)
	attempts := make([]spec.Attempt, tasks)
	for i := range attempts {
		began := start.Add(time.Duration(i/slots) * time.Second)
		attempts[i] = spec.Attempt{
			ID: spec.AttemptID{Kind: spec.Kind(i / (tasks / 2)), Task: i}, NodeName: string(rune('a' + i%10)),
			Outcome: spec.AttemptSucceeded, InputBytes: int64(i), Began: began, Ended: began.Add(time.Second),
		}
	}
	attempts[7].Outcome = spec.AttemptFailed
	page := describeJob(spec.Status{ID: "job"}, attempts)
	if rows := page.Timeline.Rows; len(rows) != 10 || rows[0].Tracks() != slots/10 {
		t.Errorf("the timeline has %d rows, the first with %d tracks", len(rows), rows[0].Tracks())
	}
	if largest := page.Partitions.Bars[0]; largest.Index != tasks-1 || page.Notable[0].ID.Task != 7 {
		t.Errorf("the largest partition is %v, and the first attempt %v", largest, page.Notable[0].ID)
	}
	response := httptest.NewRecorder()
	if err := render(&visit{w: response}, "job.html", frame{}, page); err != nil {
		t.Fatal(err)
	}
	html := response.Body.String()
	if drawn, tags := strings.Count(html, "v.8H"), strings.Count(html, "<"); drawn != tasks-1 || tags > 3000 || !strings.Contains(html, `<rect class="broken"`) {
		t.Errorf("the page draws %d ordinary attempts with %d tags", drawn, tags)
	}
}
