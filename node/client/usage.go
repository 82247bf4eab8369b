package client

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
)

// Usage is how much some files and folders hold.
type Usage struct {
	Folders, Files, Bytes int64
	// ReplicatedBytes counts each byte as often as its file's replication asks.
	ReplicatedBytes int64
}

func (u *Usage) add(info FileInfo) {
	if info.IsDir {
		u.Folders++
		return
	}
	u.Files, u.Bytes, u.ReplicatedBytes = u.Files+1, u.Bytes+info.Size, u.ReplicatedBytes+info.Size*int64(info.Replication)
}

// Usage adds up files, and folders with all that is below them, by listing them.
func (c *Client) Usage(ctx context.Context, tops ...FileInfo) (usage Usage, err error) {
	for _, top := range tops {
		if usage.add(top); !top.IsDir {
			continue
		}
		for info, err := range c.Walk(ctx, top.Path) {
			if err != nil {
				return usage, err
			}
			usage.add(info)
		}
	}
	return usage, nil
}

// LocalUsage estimates what Put would copy. It leaves out what it cannot read,
// and the folders behind symbolic links.
func LocalUsage(ctx context.Context, sources ...string) (usage Usage, err error) {
	for _, source := range sources {
		if info, err := os.Stat(source); err == nil && info.IsDir() {
			source += "/" // through a link
		}
		_ = filepath.WalkDir(source, func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Stat(path); err == nil {
				usage.add(FileInfo{IsDir: info.IsDir(), Size: info.Size()})
			}
			return ctx.Err()
		})
	}
	return usage, ctx.Err()
}

// Space is the room on the disks of the nodes that are up.
type Space = api.Space

// Space works even when most nodes are down.
func (c *Client) Space(ctx context.Context) (Space, error) {
	return ask(ctx, c.peer, api.GetSpace, rpc.Empty{})
}
