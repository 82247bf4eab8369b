package store

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/mrnode/mrnode/gossip/fault"
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/blocks"
	"github.com/mrnode/mrnode/store/catalog"
	"github.com/mrnode/mrnode/store/fsys"
)

// uploadRunningMethod asks a node whether an upload of its own may still finish.
const uploadRunningMethod rpc.Method[owner, bool] = "store.upload-running"

func (s *Store) uploadRunning(_ context.Context, upload owner) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.uploads[upload], nil
}

// startUpload returns an owner that counts as running until ctx ends. The reaper
// releases what it has left then.
func (s *Store) startUpload(ctx context.Context) owner {
	upload := newUploadOwner(s.network.Self())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.uploads[upload] = true
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.uploads, upload)
	})
	return upload
}

// linkUpload plans a file, unless the same write has made it before.
func (t *tree) linkUpload(to destination, parts []part, options WriteOptions) error {
	position := options.Position + to.index
	if t.isRepeat(to.path, position, options.Origin) {
		t.hasUnused = true
		return nil
	}
	t.done.SetBit(t.done, position, 1)
	if old := t.slot(to.path); to.inBin != "" && old.record != nil && !old.isFolder() {
		if err := t.allow(toWrite, old); err != nil {
			return err
		}
		if err := t.moveToTrash(old, t.slot(to.inBin)); err != nil {
			return err
		}
	}
	return t.linkFile(to.path, parts, options)
}

// destination is where the index-th file of a page goes.
type destination struct {
	path  string
	index int
	// inBin, if set, is where the file that it replaces goes.
	inBin string
}

// destinations also returns all the paths that must be looked up for them.
func destinations(ctx context.Context, options WriteOptions, names ...string) (all []destination, paths []string) {
	bin := binAt(callerOf(ctx).user, time.Now())
	for i, name := range names {
		to := destination{path: name, index: i}
		if paths = append(paths, name); options.ToTrash && options.Overwrite && !options.Append && !inTrash(name) {
			to.inBin = path.Join(bin, name)
			paths = append(paths, to.inBin)
		}
		all = append(all, to)
	}
	return all, paths
}

// endUpload plans to forget an upload. If some of its contents were not linked,
// it leaves them to the reaper instead.
func (t *tree) endUpload(upload owner, run []part) {
	if len(run) > 0 && !t.hasUnused {
		t.ops = append(t.ops, catalog.Delete(upload.indexKey(run[0].Content)))
	}
}

// rehearse refuses a write that could not be published now, before any byte is
// sent. It returns the shard for its contents, in which publishing is cheapest.
func (s *Store) rehearse(ctx context.Context, paths []string, plan func(*tree) error) (catalog.Shard, error) {
	t, err := s.lookUp(ctx, "put", paths...)
	if err == nil {
		err = plan(t)
	}
	if err != nil || len(t.ops) == 0 {
		return 0, err
	}
	return t.ops[0].Key.Shard, nil
}

type upload struct {
	*contentWriter
	path string
}

// Create starts a file of any size. It appears, with any missing parents, when
// Finish succeeds. The end of ctx aborts it.
func (s *Store) Create(ctx context.Context, name string, options WriteOptions) (fsys.Staging, error) {
	name, err := cleanPath("put", name)
	if err != nil {
		return nil, err
	}
	if options, err = options.complete(); err != nil {
		return nil, err
	}
	to, paths := destinations(ctx, options, name)
	shard, err := s.rehearse(ctx, paths, s.once(ctx, options.WriteID, func(t *tree) error {
		if file := t.slot(name).record; options.Append && file != nil {
			if options.Replication = file.replication(); len(file.Parts) > 0 {
				options.BlockBytes = file.Parts[0].BlockBytes
			}
		}
		return t.linkUpload(to[0], nil, options)
	}))
	if err != nil {
		return nil, err
	}
	w := s.newContentWriter(ctx, "", shard, options)
	w.owner = s.startUpload(w.ctx)
	return &upload{w, name}, nil
}

func (u *upload) Finish() (entry fsys.Entry, err error) {
	defer func() { u.end(err == nil) }()
	if err := u.sync(); err != nil {
		return entry, err
	}
	fault.Reach(fault.FileStored, u.path)
	var planned *tree
	to, paths := destinations(u.ctx, u.options, u.path)
	_, err = u.store.change(u.ctx, "put", paths, u.store.once(u.ctx, u.options.WriteID, func(t *tree) error {
		planned = t
		err := t.linkUpload(to[0], u.parts, u.options)
		t.endUpload(u.owner, u.parts)
		return err
	}))
	if err != nil {
		return entry, err
	}
	fault.Reach(fault.FileLinked, u.path)
	if planned.slot(u.path).record == nil { // it landed before, and has gone since
		return fsys.Entry{Path: u.path}, nil
	}
	return planned.slot(u.path).record.entry(u.path), nil
}

func (u *upload) Abort() { u.end(false) }

// BatchItem is a file that fits in memory, or a folder.
type BatchItem struct {
	Path  string
	IsDir bool
	Data  []byte
	// ModTime and SourceTime take the place of those in the batch's options.
	ModTime, SourceTime int64

	attributes attributes
}

// PutBatch stores files and folders, with any missing parents, at the cost of a
// few fsyncs for every catalog.PageItems of them. Each such page appears at once
// or not at all, in order. A folder that exists is no error.
func (s *Store) PutBatch(ctx context.Context, items []BatchItem, options WriteOptions) error {
	options, err := options.complete()
	if err != nil {
		return err
	}
	items = slices.Clone(items)
	files := map[string]bool{}
	for i, item := range items {
		name, err := cleanPath("put", item.Path)
		if err != nil {
			return err
		}
		if files[name] {
			return pathError("put", name, fs.ErrExist)
		}
		items[i].Path, files[name] = name, !item.IsDir
	}
	for page := range slices.Chunk(items, catalog.PageItems) {
		if err := s.putPage(ctx, page, options); err != nil {
			return err
		}
		options.Position += len(page)
	}
	return nil
}

func (s *Store) putPage(ctx context.Context, items []BatchItem, options WriteOptions) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	upload := s.startUpload(ctx)
	names, partsOf := make([]string, len(items)), make([][]part, len(items))
	var withData []int
	for i, item := range items {
		if names[i] = item.Path; !item.IsDir && len(item.Data) > 0 {
			withData = append(withData, i)
		}
	}
	to, paths := destinations(ctx, options, names...)
	var parts []part
	plan := func(t *tree) (err error) {
		for i := 0; i < len(items) && err == nil; i++ {
			if items[i].IsDir {
				err = t.ensureFolderLike(t.slot(names[i]), entryRecord{ModTime: items[i].ModTime, attributes: items[i].attributes})
			} else {
				options.ModTime, options.SourceTime = items[i].ModTime, items[i].SourceTime
				options.attributes = items[i].attributes
				err = t.linkUpload(to[i], partsOf[i], options)
			}
		}
		t.endUpload(upload, parts)
		return err
	}
	shard, err := s.rehearse(ctx, paths, s.once(ctx, options.WriteID, plan))
	if err != nil {
		return err
	}
	if parts, err = s.openContents(ctx, upload, shard, len(withData), options); err != nil {
		return err
	}
	var batch []blocks.Block
	for n, i := range withData {
		content, data := parts[n], items[i].Data
		content.Size = int64(len(data))
		partsOf[i] = []part{content}
		for _, block := range extentsOf(partsOf[i], 0, content.Size) {
			batch = append(batch, blocks.Block{ID: block.id, Data: data[block.offset:][:block.length]})
		}
	}
	if _, err := s.blocks.WriteBatch(ctx, batch, options.Replication); err != nil {
		return s.explainFull(ctx, err)
	}
	_, err = s.change(ctx, "put", paths, s.once(ctx, options.WriteID, plan))
	return err
}
