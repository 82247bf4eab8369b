package tasks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/jobtracker"
	"github.com/mrnode/mrnode/tasks/spec"
)

// conclude writes a verdict to the catalog. It goes on until that is done or
// the term has passed, whatever answers get lost.
func (l *leader) conclude(ctx context.Context, verdict jobtracker.Verdict) {
	for l.record.Status.Term == l.term && !l.record.Status.State.Ended() {
		final := l.record
		final.Status = l.status(ctx, false)
		var err error
		if verdict.Failure != "" {
			final.Status.State, final.Status.Error = spec.Failed, verdict.Failure
			final, err = l.swapRecord(ctx, final)
		} else {
			final, err = l.publish(ctx, final, verdict.Files)
		}
		switch {
		case err == nil:
			l.setRecord(final)
			return
		case errors.Is(err, fs.ErrExist):
			verdict.Failure = fmt.Sprintf("output %s was created while the job ran; choose another", final.Status.Output)
		case verdict.Failure == "" && !isPassing(err):
			verdict.Failure = fmt.Sprintf("cannot publish %s: %v", final.Status.Output, err)
		case l.isOver(ctx) || !pause(ctx, time.Second):
			return
		}
	}
}

func isPassing(err error) bool {
	return errors.Is(err, fsys.ErrConflict) || spec.IsOutage(err) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// publish marks the job as succeeded and links its output, in one step.
func (l *leader) publish(ctx context.Context, final record, byTask [][]spec.OutputFile) (record, error) {
	final.Status.State = spec.Succeeded
	stored, err := final.encode()
	if err != nil {
		return final, err
	}
	files := map[string]fsys.Entry{"_SUCCESS": {}}
	for _, file := range slices.Concat(byTask...) {
		files[file.Name] = file.Entry
	}
	stored, err = l.Files.Publish(ctx, fsys.Publication{Record: stored, Dir: final.Status.Output, Files: files})
	final.version = stored.Version
	return final, err
}
