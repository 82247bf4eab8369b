package client

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
)

// parallelTransfers hides each file's round trips and syncs behind the others'.
const parallelTransfers = 8

// transfer moves many files at once. One file's failure does not stop the
// others. A failure of the cluster lets no more start, but cuts none short, as
// that would leave its outcome unknown.
type transfer struct {
	client   *Client
	ctx      context.Context
	moves    errgroup.Group
	failures failures
}

func (c *Client) newTransfer(ctx context.Context) *transfer {
	t := &transfer{client: c, ctx: ctx}
	t.moves.SetLimit(parallelTransfers)
	return t
}

// start waits for a free turn, and runs move in the background.
func (t *transfer) start(move func() error) {
	t.moves.Go(func() error {
		if !t.isStopped() {
			t.fail(move())
		}
		return nil
	})
}

// fail records err, unless it is nil.
func (t *transfer) fail(err error) { t.failures.note(err) }

func (t *transfer) isStopped() bool { return t.ctx.Err() != nil || t.failures.anyFatal() }

func (t *transfer) finish() error {
	_ = t.moves.Wait() // the moves report through fail
	return cmp.Or(t.failures.all(), t.ctx.Err())
}
