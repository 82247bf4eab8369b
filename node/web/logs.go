package web

import (
	"errors"
	"strings"

	"github.com/mrnode/mrnode/node/client"
)

// pageLogBytes is as much text as a browser lays out quickly.
const pageLogBytes = 1 << 20

var errPageFull = errors.New("the page is full")

func (v *visit) showLogs() error {
	type shownLog struct {
		client.TaskLog
		Printed string
	}
	page := struct {
		Job, Task string
		Logs      []shownLog
		IsCut     bool
	}{Job: v.r.PathValue("id"), Task: v.r.FormValue("task")}
	room := pageLogBytes
	err := v.cluster.Jobs().Logs(v.ctx, page.Job, page.Task, func(log client.TaskLog) error {
		if room < 0 {
			return errPageFull
		}
		const headingBytes = 1 << 10 // what a box costs the browser, as text
		room -= len(log.Text) + headingBytes
		page.Logs = append(page.Logs, shownLog{log, strings.ToValidUTF8(string(log.Text), "\uFFFD")})
		return nil
	})
	if page.IsCut = errors.Is(err, errPageFull); err != nil && !page.IsCut {
		return err
	}
	return render(v, "logs.html", frame{Title: "Logs", Section: "jobs"}, page)
}
