package fsys

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
)

// tree maps each path to whether it is a folder.
type tree map[string]bool

func newTree(files ...string) tree {
	t := tree{"/": true}
	for _, file := range files {
		t[file] = false
		for dir := path.Dir(file); dir != "/"; dir = path.Dir(dir) {
			t[dir] = true
		}
	}
	return t
}

func (t tree) Stat(_ context.Context, name string) (Entry, error) {
	isDir, found := t[name]
	if !found {
		return Entry{}, fs.ErrNotExist
	}
	return Entry{Path: name, IsDir: isDir}, nil
}

func (t tree) List(_ context.Context, dir Entry) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if dir.Path == "/broken" {
			yield(Entry{}, ErrUnavailable)
			return
		}
		for _, name := range slices.Sorted(maps.Keys(t)) {
			if name != "/" && path.Dir(name) == dir.Path && !yield(Entry{Path: name, IsDir: t[name]}, nil) {
				return
			}
		}
	}
}

func TestGlob(t *testing.T) {
	files := newTree("/d/a1", "/d/a2", "/d/b1", "/d/é1", "/d/.hidden", "/d/sub/a1", "/e/a1",
		"/odd/x1", "/odd/x[1]", "/odd/y*", "/odd/yy", "/odd/z[1]/f", "/odd/z1/g", "/odd/{open/f")
	for pattern, want := range map[string]string{
		"/":               "/",
		"/d/":             "/d",
		"/d/a*":           "/d/a1 /d/a2",
		"/d/?1":           "/d/a1 /d/b1 /d/é1",
		"/d/[a-b]1":       "/d/a1 /d/b1",
		"/d/[^a]1":        "/d/b1 /d/é1",
		"/d/[!aé]1":       "/d/b1",
		"/d/*den":         "/d/.hidden",
		"/*/a1":           "/d/a1 /e/a1",
		"/**/a1":          "/d/a1 /e/a1",
		"//d//s*//a1/":    "/d/sub/a1",
		"/d/{b1,a{1,2}}":  "/d/a1 /d/a2 /d/b1",
		"/{e,d/s*,e}/a?":  "/d/sub/a1 /e/a1",
		"/d{,/sub}/a1":    "/d/a1 /d/sub/a1",
		"/odd/x[1]":       "/odd/x[1]",
		"/odd/y*":         "/odd/y*",
		`/odd/?\*`:        "/odd/y*",
		`/odd/x\[1\]`:     "/odd/x[1]",
		"/odd/z[1]/*":     "/odd/z[1]/f",
		"/odd/z*/*":       "/odd/z1/g /odd/z[1]/f",
		"/odd/{open/f":    "/odd/{open/f",
		"/missing":        "",
		"/d/c*":           "",
		"/d/a1/*":         "",
		"/d/[":            "",
		"/d/{a1,sub/a1":   "",
		`/d/trailing\`:    "",
		`/d\/a1`:          "",
		"/missing/*/deep": "",
	} {
		entries, err := Glob(t.Context(), files, pattern)
		var got []string
		for _, entry := range entries {
			got = append(got, entry.Path)
		}
		if strings.Join(got, " ") != want || errors.Is(err, fs.ErrNotExist) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", pattern, got, err, want)
		}
	}
}

func TestGlobNeverHidesAFailure(t *testing.T) {
	files := newTree("/a/f", "/broken/f")
	if entries, err := Glob(t.Context(), files, "/*/*"); !errors.Is(err, ErrUnavailable) {
		t.Errorf("one folder cannot be listed: %v, %v", entries, err)
	}
	if _, err := Glob(t.Context(), files, strings.Repeat("/{a/b,c/d}", 40)); !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("too many alternatives: %v", err)
	}
}
