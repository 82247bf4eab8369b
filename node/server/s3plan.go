package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/store/s3"
)

// copyItem is one file to copy, or one folder to make. A source in the cluster
// is looked up again by the node that copies it.
type copyItem struct {
	Source fsys.Entry
	Target string
}

// planCopy leaves out, and notes, each source that can have no name at the target.
func (s *Server) planCopy(ctx context.Context, objects *s3.Client, request api.S3CopyRequest, failed *copyFailures) (items []copyItem, _ error) {
	var sources []s3.Match
	for _, pattern := range request.Patterns {
		found, err := s.findSources(ctx, objects, pattern)
		if sources = append(sources, found...); len(sources) > s3.MaxMatches {
			return nil, errTooManySources
		}
		failed.note(err)
	}
	if len(sources) == 0 {
		return nil, nil
	}
	areSeveral := slices.ContainsFunc(sources, func(source s3.Match) bool { return path.Clean(source.Top) != path.Clean(sources[0].Top) })
	target, into, err := s.resolveTarget(ctx, objects, request.Target, request.Into || areSeveral)
	if err != nil {
		return nil, err
	}
	taken, folders := map[string]bool{}, map[string]bool{}
	for _, source := range sources {
		name, err := nameAt(target, into, source)
		switch {
		case err != nil:
			failed.note(err)
		case source.IsDir:
			items, folders[name] = append(items, copyItem{source.Entry, name}), true
		case name == source.Path:
			failed.note(fmt.Errorf("%s cannot be copied onto itself", name))
		case taken[name]:
			failed.note(fmt.Errorf("%s is not copied, since another source also goes to %s", source.Path, name))
		default:
			items, taken[name] = append(items, copyItem{source.Entry, name}), true
		}
	}
	parents := map[string]bool{}
	for _, item := range items {
		for name := item.Target; len(name) > len(target) && !parents[name[:strings.LastIndexByte(name, '/')]]; {
			name = name[:strings.LastIndexByte(name, '/')]
			parents[name] = true
		}
	}
	return slices.DeleteFunc(items, func(item copyItem) bool {
		if item.Source.IsDir {
			return parents[item.Target] // it comes about with what is in it
		}
		clashes := !fsys.IsS3(target) && (parents[item.Target] || folders[item.Target])
		if clashes {
			failed.note(fmt.Errorf("%s is not copied, since a folder has the same name; copy it by itself", item.Source.Path))
		}
		return clashes
	}), nil
}

var errTooManySources = fmt.Errorf("a copy with S3 takes at most %d files; do it in parts", s3.MaxMatches)

// findSources returns all that a pattern names, and all below that.
func (s *Server) findSources(ctx context.Context, objects *s3.Client, pattern string) (sources []s3.Match, err error) {
	if fsys.IsS3(pattern) {
		return objects.Find(ctx, pattern)
	}
	tops, err := fsys.Glob(ctx, s.Store, pattern)
	for _, top := range tops {
		err = errors.Join(err, s.Store.Walk(ctx, top, func(entry fsys.Entry) error {
			if len(sources) > s3.MaxMatches {
				return errTooManySources
			}
			sources = append(sources, s3.Match{Entry: fsys.Entry{Path: entry.Path, IsDir: entry.IsDir, Size: entry.Size}, Top: top.Path})
			return nil
		}))
	}
	return sources, err
}

// resolveTarget returns the target with no slash at its end, and whether the sources go inside it.
func (s *Server) resolveTarget(ctx context.Context, objects *s3.Client, target string, mustBeFolder bool) (_ string, into bool, err error) {
	if fsys.IsS3(target) {
		if target, err = s3.CleanTarget(target); err != nil || mustBeFolder {
			return target, true, err
		}
		found, err := objects.Look(ctx, target)
		if errors.Is(err, fs.ErrPermission) { // one may have the right to write, and none to list
			err = nil
		}
		return target, found.IsFolder, err
	}
	found, err := s.Store.Stat(ctx, target)
	if errors.Is(err, fs.ErrNotExist) && !mustBeFolder {
		_, err = s.Store.Stat(ctx, path.Dir(target))
	} else if err == nil && mustBeFolder && !found.IsDir {
		err = &fs.PathError{Op: "copy to", Path: target, Err: fsys.ErrNotDir}
	}
	return strings.TrimSuffix(target, "/"), found.IsDir, err
}

// nameAt never cleans a key, which could lead out of the target or onto another file.
func nameAt(target string, into bool, source s3.Match) (string, error) {
	start := len(strings.TrimSuffix(source.Top, "/"))
	if into {
		start = max(0, strings.LastIndexByte(source.Top[:start], '/'))
	}
	below := source.Path[start:]
	if source.IsDir {
		below = strings.TrimSuffix(below, "/")
	}
	if below != "" && (!fs.ValidPath(below[1:]) || below == "/.") {
		return "", fmt.Errorf(`%s is not copied, since its name is not UTF-8 or has nothing, "." or ".." next to a slash; copy it by itself, to a new name`, source.Path)
	}
	return target + below, nil
}
