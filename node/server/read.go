package server

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/store/fsys"
)

// cause drops the path from an error, as the client names it in the user's words.
func cause(err error) error {
	if onPath, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapper has more to say, and stays
		return onPath.Err
	}
	return err
}

func newFile(entry fsys.Entry) api.File {
	return api.File{Path: entry.Path, IsDir: entry.IsDir, Size: entry.Size, ModTime: entry.ModTime, Owner: entry.Owner, Group: entry.Group, Mode: entry.Mode}
}

func (s *Server) describe(ctx context.Context, entries []fsys.Entry) ([]api.File, error) {
	copies, err := s.Store.Replication(ctx, entries)
	if err != nil {
		return nil, err
	}
	files := make([]api.File, len(entries))
	for i, entry := range entries {
		files[i] = newFile(entry)
		files[i].Replication = copies[i]
	}
	return files, nil
}

func (s *Server) lookUp(ctx context.Context, path string) (fsys.Entry, api.File, error) {
	entry, err := s.Store.Stat(ctx, path)
	if err != nil {
		return entry, api.File{}, cause(err)
	}
	files, err := s.describe(ctx, []fsys.Entry{entry})
	if err != nil {
		return entry, api.File{}, err
	}
	return entry, files[0], nil
}

func (s *Server) stat(ctx context.Context, path string) (api.File, error) {
	_, file, err := s.lookUp(ctx, path)
	return file, err
}

func (s *Server) glob(ctx context.Context, pattern string, stream *rpc.Stream) error {
	matches, err := fsys.Glob(ctx, s.Store, pattern)
	if err != nil {
		return cause(err)
	}
	for page := range slices.Chunk(matches, api.BatchFiles) {
		if err := s.sendPage(ctx, stream, page, false); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) sendPage(ctx context.Context, stream *rpc.Stream, page []fsys.Entry, withContent bool) error {
	files, err := s.describe(ctx, page)
	if err != nil {
		return err
	}
	if withContent {
		s.addContent(ctx, files, page)
	}
	return rpc.Send(stream, files)
}

func isSmallFile(entry fsys.Entry) bool { return !entry.IsDir && entry.Size <= api.SmallFileBytes }

// addContent adds none if any is unreadable. The client then asks for the files
// one by one, and learns which is at fault.
func (s *Server) addContent(ctx context.Context, files []api.File, entries []fsys.Entry) {
	small := slices.DeleteFunc(slices.Clone(entries), func(entry fsys.Entry) bool { return !isSmallFile(entry) })
	contents, err := s.Store.ReadWhole(ctx, small)
	if err != nil {
		return
	}
	for i, entry := range entries {
		if isSmallFile(entry) {
			files[i].Content, contents = contents[0], contents[1:]
		}
	}
}

func (s *Server) list(ctx context.Context, request api.ListRequest, stream *rpc.Stream) error {
	dir, err := s.Store.Stat(ctx, request.Path)
	if err != nil {
		return cause(err)
	}
	l := &listing{server: s, request: request, stream: stream}
	if err := l.addFolder(ctx, dir); err != nil {
		return cause(err)
	}
	return l.flush(ctx)
}

// listing fills pages across folders, so that many small ones cost few reads.
type listing struct {
	server       *Server
	request      api.ListRequest
	stream       *rpc.Stream
	page         []fsys.Entry
	contentBytes int64
}

func (l *listing) addFolder(ctx context.Context, dir fsys.Entry) error {
	for entry, err := range l.server.Store.List(ctx, dir) {
		if err == nil {
			err = l.add(ctx, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) add(ctx context.Context, entry fsys.Entry) error {
	l.page = append(l.page, entry)
	if l.request.WithContent && isSmallFile(entry) {
		l.contentBytes += entry.Size
	}
	if len(l.page) == api.BatchFiles || l.contentBytes >= api.BatchBytes {
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	if !entry.IsDir || !l.request.Recursive {
		return nil
	}
	err := l.addFolder(ctx, entry)
	if errors.Is(err, fs.ErrNotExist) { // not to be read as if the top folder were missing
		return errors.New(entry.Path + " was removed while it was being listed")
	}
	return err
}

func (l *listing) flush(ctx context.Context) error {
	if len(l.page) == 0 {
		return nil
	}
	page := l.page
	l.page, l.contentBytes = page[:0], 0
	return l.server.sendPage(ctx, l.stream, page, l.request.WithContent)
}

func (s *Server) read(ctx context.Context, path string, stream *rpc.Stream) error {
	entry, file, err := s.lookUp(ctx, path)
	if err != nil {
		return err
	}
	content, err := s.Store.Read(ctx, entry, 0, entry.Size)
	if err != nil {
		return cause(err)
	}
	defer content.Close()
	if err := rpc.Send(stream, file); err != nil {
		return err
	}
	_, err = io.Copy(stream, content)
	return cause(err)
}
