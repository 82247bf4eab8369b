package web

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/mrnode/mrnode/node/client"
)

// What one page shows.
const (
	pageEntries  = 500
	pageBlocks   = 1000
	previewBytes = 32 << 10
)

// trail returns a path's folders and itself, without the root.
func trail(name string) (steps []string) {
	for ; name != "/"; name = path.Dir(name) {
		steps = append([]string{name}, steps...)
	}
	return steps
}

func (v *visit) showPath() error {
	info, err := v.cluster.Stat(v.ctx, cmp.Or(v.r.FormValue("path"), "/"))
	if err != nil {
		return err
	}
	around := frame{Title: info.Path, Section: "files"}
	if info.IsDir {
		return v.showFolder(around, info)
	}
	return v.showFile(around, info)
}

func (v *visit) showFolder(around frame, folder client.FileInfo) error {
	page := struct {
		Path    string
		Trail   []string
		Entries []client.FileInfo
		// After is the name at which the next page goes on, if there is one.
		After string
	}{Path: folder.Path, Trail: trail(folder.Path)}
	for entry, err := range v.cluster.ListAfter(v.ctx, folder.Path, v.r.FormValue("after")) {
		if err != nil {
			return err
		}
		if len(page.Entries) == pageEntries {
			page.After = path.Base(page.Entries[pageEntries-1].Path)
			break
		}
		page.Entries = append(page.Entries, entry)
	}
	return render(v, "folder.html", around, page)
}

func (v *visit) showFile(around frame, info client.FileInfo) error {
	blocks, err := v.cluster.Locate(v.ctx, info.Path)
	if err != nil {
		return err
	}
	page := struct {
		client.FileInfo
		Trail      []string
		Blocks     []client.Block
		BlockCount int
		// Preview is the file's start, unless NoPreview says why not.
		Preview, NoPreview string
		IsCut              bool
	}{FileInfo: info, Trail: trail(info.Path), Blocks: blocks[:min(len(blocks), pageBlocks)], BlockCount: len(blocks), IsCut: info.Size > previewBytes}
	// Where the blocks are matters most when they cannot be read.
	switch start, err := v.readStart(info); {
	case err != nil:
		page.NoPreview = err.Error()
	case len(start) == 0:
		page.NoPreview = "The file is empty."
	case bytes.IndexByte(start, 0) >= 0:
		page.NoPreview = "This is not text."
	default:
		page.Preview = strings.ToValidUTF8(string(start), "\uFFFD")
	}
	return render(v, "file.html", around, page)
}

func (v *visit) readStart(info client.FileInfo) ([]byte, error) {
	file, err := v.cluster.Open(v.ctx, info.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, previewBytes))
}

// download never lets a browser show the file, which may be a page with a script.
func (v *visit) download() error {
	file, err := v.cluster.Open(v.ctx, v.r.FormValue("path"))
	if err != nil {
		return err
	}
	defer file.Close()
	v.w.Header().Set("Content-Type", "application/octet-stream")
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(file.Info.Path)}))
	http.ServeContent(v.w, v.r, "", file.Info.ModTime, file)
	return nil
}
