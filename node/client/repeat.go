package client

import (
	"context"
	"fmt"
	"time"

	"github.com/mrnode/mrnode/node/api"
)

// persistPut is persistWrite for a write with an id. Each attempt says when it
// may first have taken effect, or gives the zero time if it cannot have.
func (c *Client) persistPut(ctx context.Context, writeID uint64, canRepeat func() bool, attempt func() (sentAt time.Time, err error)) error {
	var firstSent time.Time
	fenced := false
	return persistWrite(ctx, canRepeat, func() (sent bool, err error) {
		if !firstSent.IsZero() && !fenced {
			if _, err := api.FenceWrite.Call(ctx, c.peer, writeID); err != nil {
				return false, err
			}
			// Only the wall clock runs while this machine sleeps.
			if max(time.Since(firstSent), time.Since(firstSent.Round(0))) > api.RepeatWithin {
				return false, fmt.Errorf("%w: it is too late to repeat the write; look before you try again", ErrOutcomeUnknown)
			}
			fenced = true
		}
		sentAt, err := attempt()
		if firstSent.IsZero() {
			firstSent = sentAt
		}
		return !sentAt.IsZero(), err
	})
}

// timeIf returns the zero time unless sent.
func timeIf(sent bool, at time.Time) time.Time {
	if sent {
		return at
	}
	return time.Time{}
}
