package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mrnode/mrnode/node/client"
	"github.com/mrnode/mrnode/tasks/spec"
)

// What one page shows.
const (
	pageJobs     = 200
	pageAttempts = 25
	// liveJobs are asked for their progress, which only their leaders know.
	liveJobs = 20
)

func (v *visit) showJobs() error {
	jobs, err := v.cluster.Jobs().List(v.ctx, pageJobs)
	if err != nil {
		return err
	}
	slices.Reverse(jobs)
	slices.SortStableFunc(jobs, func(a, b client.JobStatus) int { return cmp.Compare(rank(a.State.Ended()), rank(b.State.Ended())) })
	jobs = jobs[:min(len(jobs), pageJobs)]
	for i := 0; i < min(len(jobs), liveJobs) && !jobs[i].State.Ended(); i++ {
		if live, err := v.cluster.Jobs().Status(v.ctx, jobs[i].ID, false); err == nil {
			jobs[i] = live
		}
	}
	return render(v, "jobs.html", frame{Title: "Jobs", Section: "jobs", IsLive: true}, jobs)
}

// rank sorts false first.
func rank(comesLater bool) int {
	if comesLater {
		return 1
	}
	return 0
}

type jobPage struct {
	client.JobStatus
	Timeline   timeline
	Partitions partitions
	// Notable are the attempts that went wrong or still run, and then the latest.
	Notable       []spec.Attempt
	CounterGroups []counterGroup
}

type counterGroup struct {
	Name   string
	Counts map[string]int64
}

func (v *visit) showJob() error {
	status, err := v.cluster.Jobs().Status(v.ctx, v.r.PathValue("id"), false)
	if err != nil {
		return err
	}
	// A job has none to show while it is between two leaders.
	attempts, _ := v.cluster.Jobs().Attempts(v.ctx, status.ID)
	return render(v, "job.html", frame{Title: status.Name, Section: "jobs", IsLive: !status.State.Ended()}, describeJob(status, attempts))
}

func describeJob(status client.JobStatus, attempts []spec.Attempt) jobPage {
	page := jobPage{JobStatus: status, Timeline: drawTimeline(attempts), Partitions: drawPartitions(attempts)}
	slices.SortFunc(attempts, func(a, b spec.Attempt) int {
		return cmp.Or(
			cmp.Compare(rank(a.Outcome != spec.AttemptFailed), rank(b.Outcome != spec.AttemptFailed)),
			cmp.Compare(rank(a.Outcome == spec.AttemptSucceeded), rank(b.Outcome == spec.AttemptSucceeded)),
			b.Began.Compare(a.Began))
	})
	page.Notable = attempts[:min(len(attempts), pageAttempts)]
	for _, group := range slices.Sorted(maps.Keys(status.Counters)) {
		name := group
		if strings.HasPrefix(group, "org.apache.hadoop.") {
			name = group[strings.LastIndexByte(group, '.')+1:]
		}
		page.CounterGroups = append(page.CounterGroups, counterGroup{name, status.Counters[group]})
	}
	return page
}

func (v *visit) killJob() error {
	id := v.r.PathValue("id")
	if err := v.cluster.Jobs().Kill(v.ctx, id); err != nil {
		return err
	}
	http.Redirect(v.w, v.r, "/jobs/"+url.PathEscape(id), http.StatusSeeOther)
	return nil
}
