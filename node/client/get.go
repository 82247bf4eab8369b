package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
)

// GetOptions say how files are fetched.
type GetOptions struct {
	// Overwrite replaces a regular file that exists, in one step.
	Overwrite bool
	// KeepTimes gives each file the modification time that it has in the cluster.
	KeepTimes bool
	// Progress, if set, counts what has been done.
	Progress *Progress
}

var errUnsafeName = errors.New("the name would lead outside the target")

// Get copies files and folders of the cluster to this machine.
//
// The sources go inside target if it is a folder, ends in a slash, or there are
// several; otherwise the one source becomes target, whose parent must exist. A
// file gets its name only once it is whole and synced, and nothing is written outside
// target, not even through a symbolic link. A file that fails does not stop the others,
// and the error has a line for each.
func (c *Client) Get(ctx context.Context, sources []FileInfo, target string, options GetOptions) error {
	root, names, err := openGetTarget(sources, target)
	if err != nil {
		return err
	}
	defer root.Close()
	g := c.newGetter(ctx, root, options)
	for i, source := range sources {
		if source.IsDir {
			g.addFolder(source.Path, names[i])
		} else {
			g.start(func() error { return g.getStream(source.Path, names[i]) })
		}
	}
	return g.finish()
}

// openGetTarget returns the folder to write in, and each source's name there.
func openGetTarget(sources []FileInfo, target string) (*os.Root, []string, error) {
	if target == "" {
		return nil, nil, onLocalPath(target, errEmptyPath)
	}
	existing, err := os.Stat(target)
	exists := err == nil
	inside := exists && existing.IsDir() || len(sources) != 1 || strings.HasSuffix(target, "/")
	if !inside && !sources[0].IsDir {
		root, err := openFolderOf(target)
		return root, []string{filepath.Base(target)}, err
	}
	if exists && !existing.IsDir() {
		return nil, nil, onLocalPath(target, ErrNotDir)
	}
	names, taken := []string{"."}, map[string]bool{}
	if inside {
		names = make([]string, len(sources))
		for i, source := range sources {
			names[i] = path.Base("." + source.Path) // the top folder's name is "."
			if taken[names[i]] {
				return nil, nil, onLocalPath(filepath.Join(target, names[i]), errSameTarget)
			}
			taken[names[i]] = true
		}
	}
	if !exists {
		if err := os.Mkdir(target, 0o777); err != nil {
			return nil, nil, onLocalPath(target, err)
		}
	}
	root, err := os.OpenRoot(target)
	return root, names, onLocalPath(target, err)
}

func openFolderOf(file string) (*os.Root, error) {
	dir, _ := filepath.Split(file) // not filepath.Dir, whose reading of ".." is wrong after a link
	root, err := os.OpenRoot(cmp.Or(dir, "."))
	return root, onLocalPath(dir, err)
}

type getter struct {
	*transfer
	options GetOptions
	// root refuses every path that leaves it.
	root *os.Root
	sync func(*os.Root, []draft) error

	mu sync.Mutex
	// drafts wait to share a sync.
	drafts []draft
}

func (c *Client) newGetter(ctx context.Context, root *os.Root, options GetOptions) *getter {
	options.Progress = cmp.Or(options.Progress, &Progress{})
	return &getter{transfer: c.newTransfer(ctx), options: options, root: root, sync: syncDrafts}
}

func (g *getter) onLocal(name string, err error) error {
	return onLocalPath(filepath.Join(g.root.Name(), name), err)
}

func (g *getter) addFolder(source, name string) {
	if err := g.root.MkdirAll(name, 0o777); err != nil {
		g.fail(g.onLocal(name, err))
		return
	}
	prefix := strings.TrimSuffix(source, "/") + "/"
	request := api.ListRequest{Path: source, Recursive: true, WithContent: true}
	for file, err := range g.client.listFiles(g.ctx, rpc.Bulk, request) {
		relative, below := strings.CutPrefix(file.Path, prefix)
		local := filepath.Join(name, relative)
		switch {
		case g.isStopped():
			return
		case err != nil:
			g.fail(onPath(source, err))
		case !below || !filepath.IsLocal(relative):
			g.fail(onPath(file.Path, errUnsafeName))
		case file.IsDir:
			g.fail(g.onLocal(local, g.root.MkdirAll(local, 0o777)))
		case int64(len(file.Content)) == file.Size:
			g.start(func() error { return g.save(local, bytes.NewReader(file.Content), time.Unix(0, file.ModTime)) })
		default:
			g.start(func() error { return g.getStream(file.Path, local) })
		}
	}
}

func (g *getter) getStream(source, name string) error {
	file, err := g.client.Open(g.ctx, source)
	if err != nil {
		return err
	}
	defer file.Close()
	return g.save(name, file, file.Info.ModTime)
}

// save writes under a temporary name. The file has its own once finish has returned.
func (g *getter) save(name string, content io.Reader, modTime time.Time) error {
	dir, err := g.root.OpenRoot(filepath.Dir(name))
	if err != nil {
		return g.onLocal(name, err)
	}
	defer dir.Close()
	final, partial := filepath.Base(name), "."+rand.Text()+"._COPYING_"
	if err := g.checkFree(dir, final); err != nil {
		return g.onLocal(name, err)
	}
	file, err := dir.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return g.onLocal(name, err)
	}
	size, writeErr, readErr := copyThrough(&growingFile{file: file}, &countingReader{Reader: content, total: &g.options.Progress.Bytes})
	if err = cmp.Or(readErr, writeErr, file.Close()); err == nil && g.options.KeepTimes {
		err = dir.Chtimes(partial, time.Time{}, modTime)
	}
	if err == nil {
		g.options.Progress.Files.Add(1)
		g.queue(draft{filepath.Dir(name), partial, final}, size)
		return nil
	}
	_ = dir.Remove(partial)
	if _, remote := errors.AsType[*PathError](err); remote {
		return err
	}
	return g.onLocal(name, err)
}

// checkFree never lets a device or a link be replaced, as /dev/null would be.
func (g *getter) checkFree(dir *os.Root, name string) error {
	existing, err := dir.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case existing.IsDir():
		return ErrIsDir
	case !existing.Mode().IsRegular():
		return errSpecialFile
	case !g.options.Overwrite:
		return fs.ErrExist
	}
	return nil
}
