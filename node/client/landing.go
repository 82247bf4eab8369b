package client

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/mrnode/mrnode/store/durable"
)

const (
	// aloneBytes is the size from which a file's own sync costs little beside its bytes.
	aloneBytes = 4 << 20
	// filesPerSync makes the cost of a shared sync negligible.
	filesPerSync = 2048
	// fewFiles are synced one by one, so as not to wait for other programs' writes.
	fewFiles = 16
)

// draft is a whole file that is still under its temporary name, in dir.
type draft struct{ dir, partial, final string }

// growingFile sends a large file to the disk while it is written.
type growingFile struct {
	file      *os.File
	size      int64
	writeback durable.Writeback
}

func (f *growingFile) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	f.size += int64(n)
	f.writeback.Grew(f.file, f.size)
	return n, err
}

// queue lands a large file at once, and small ones when enough have gathered.
func (g *getter) queue(file draft, size int64) {
	due := []draft{file}
	if size < aloneBytes {
		g.mu.Lock()
		if due, g.drafts = nil, append(g.drafts, file); len(g.drafts) == filesPerSync {
			due, g.drafts = g.drafts, nil
		}
		g.mu.Unlock()
	}
	g.land(due)
}

func (g *getter) finish() error {
	_ = g.moves.Wait() // the moves report through fail
	g.land(g.drafts)
	return g.transfer.finish()
}

// land syncs files and only then names them, so that a power cut leaves no name
// on a short file.
func (g *getter) land(files []draft) {
	if len(files) == 0 {
		return
	}
	syncErr := g.sync(g.root, files)
	for name, files := range byFolder(files) {
		dir, openErr := g.root.OpenRoot(name)
		for _, file := range files {
			err := cmp.Or(syncErr, openErr)
			if err == nil {
				err = g.checkFree(dir, file.final)
			}
			if err == nil {
				err = dir.Rename(file.partial, file.final)
			}
			if err != nil {
				_ = g.root.Remove(filepath.Join(name, file.partial))
				g.options.Progress.Files.Add(-1)
				g.fail(g.onLocal(filepath.Join(name, file.final), err))
			}
		}
		if openErr == nil {
			_ = dir.Close()
		}
	}
}

func byFolder(files []draft) map[string][]draft {
	folders := map[string][]draft{}
	for _, file := range files {
		folders[file.dir] = append(folders[file.dir], file)
	}
	return folders
}

func syncDrafts(root *os.Root, files []draft) error {
	if len(files) > fewFiles {
		return syncTogether(root, files)
	}
	return eachDraft(root, files, (*os.File).Sync)
}

func eachDraft(root *os.Root, files []draft, act func(*os.File) error) error {
	for _, file := range files {
		if err := withOpen(root, filepath.Join(file.dir, file.partial), act); err != nil {
			return err
		}
	}
	return nil
}

func withOpen(root *os.Root, name string, act func(*os.File) error) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return act(file)
}
