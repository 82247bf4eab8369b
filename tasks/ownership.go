package tasks

import (
	"context"
	"io/fs"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/tasks/spec"
)

type onlyOfKey struct{}

// OnlyOf keeps whatever is asked with the context to one user's jobs.
func OnlyOf(ctx context.Context, user string) context.Context {
	return context.WithValue(ctx, onlyOfKey{}, user)
}

func onlyOf(ctx context.Context) (user string, isLimited bool) {
	user, isLimited = ctx.Value(onlyOfKey{}).(string)
	return user, isLimited
}

func checkOwner(ctx context.Context, job spec.Status) error {
	if user, isLimited := onlyOf(ctx); isLimited && user != job.User {
		return rpc.Kind(fs.ErrPermission.Error()).Errorf("Permission denied: %s is another user's job", job.ID)
	}
	return nil
}
