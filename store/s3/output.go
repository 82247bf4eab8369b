package s3

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/fsys"
)

// Output is a folder's new content, all of it uploaded and none of it visible.
type Output struct {
	Folder    string
	Overwrite bool
	// Files maps names below Folder to the entries that Stage has made for them.
	Files map[string]fsys.Entry
}

// Each does something for all items, many at once, up to the first error.
func Each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for _, item := range items {
		if running.Err() == nil {
			group.Go(func() error { return do(running, item) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// CheckWritable finds out whether an object could be made, and makes none.
func (c *Client) CheckWritable(ctx context.Context, address string) error {
	w, err := c.newWriter(ctx, address, nil)
	if err != nil {
		return err
	}
	defer w.Abort()
	return w.begin()
}

// Clear removes the folder's mark of success, and then all that Complete will
// not replace. It asks mayGoOn between listing objects and removing them, so a
// caller that has been superseded removes nothing that it has listed since.
func (c *Client) Clear(ctx context.Context, output Output, mayGoOn func() error) error {
	folder, err := parse(output.Folder)
	if err != nil {
		return err
	}
	folder = folder.inside()
	removeAll := func(objects []object) error {
		if err := mayGoOn(); err != nil {
			return err
		}
		return Each(ctx, objects, c.remove)
	}
	mark, isMarked, err := c.stat(ctx, folder.plus(fsys.SuccessName))
	if isMarked {
		err = removeAll([]object{mark})
	}
	if err != nil {
		return err
	}
	for p, err := range c.pages(ctx, folder, allLevels) {
		if err == nil {
			err = removeAll(slices.DeleteFunc(p.objects, func(o object) bool {
				_, isReplaced := output.Files[o.key[len(folder.key):]]
				return isReplaced || o.isMarker()
			}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) remove(ctx context.Context, o object) error {
	_, err := call(ctx, c, o.location, c.api.DeleteObject, func() *sdk.DeleteObjectInput {
		return &sdk.DeleteObjectInput{Bucket: &o.bucket, Key: &o.key, IfMatch: &o.tag}
	})
	if err != nil { // an earlier try may have removed it
		if _, headErr := c.head(ctx, o.location); errors.Is(headErr, fs.ErrNotExist) {
			return nil
		}
	}
	return err
}

// Complete makes the files visible, the mark of success last. It may be repeated.
// Without Overwrite, it fails with fs.ErrExist at an object that is another's.
func (c *Client) Complete(ctx context.Context, output Output) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(output.Files)), func(name string) bool { return name == fsys.SuccessName })
	// One goes alone, so that of two jobs with the same output, one stops there.
	first := min(1, len(names))
	for _, batch := range [][]string{names[:first], names[first:], {fsys.SuccessName}} {
		err := Each(ctx, batch, func(ctx context.Context, name string) error {
			file, isWanted := output.Files[name]
			if !isWanted {
				return nil
			}
			upload, err := rpc.Unmarshal[Upload](file.Ref)
			if err != nil {
				return err
			}
			return c.complete(ctx, upload, output.Overwrite)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
