// Package parcel is what travels with a job's request from its user's machine:
// the program and the side files.
package parcel

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/mrnode/mrnode/store/localfs"
	"github.com/mrnode/mrnode/tasks/spec"
)

// Item is a place in a request's SideFiles, or Program.
type Item int

// Program is the job's binary.
const Program Item = -1

// Sender writes the bytes of an item. It is asked only for those that the
// cluster lacks, one at a time.
type Sender func(ctx context.Context, item Item, to io.Writer) error

// Pack hashes the request's side files that are on this machine, and returns
// the way to send them. program is nil for a built-in.
func Pack(ctx context.Context, request *spec.Request, program io.ReaderAt) (Sender, error) {
	files := slices.Clone(request.SideFiles)
	request.SideFiles = files
	send := func(ctx context.Context, item Item, to io.Writer) error {
		switch {
		case item == Program && program != nil:
			_, err := io.Copy(to, io.NewSectionReader(program, 0, math.MaxInt64))
			return err
		case item < 0 || int(item) >= len(files) || files[item].IsOnCluster:
			return fmt.Errorf("the request comes with no item %d", item)
		}
		disk := &localfs.FS{}
		entry, err := disk.Stat(ctx, files[item].Path)
		if err != nil {
			return err
		}
		return Write(ctx, disk, entry, to)
	}
	for i := range files {
		if files[i].IsOnCluster {
			continue
		}
		if err := describe(&files[i], func(to io.Writer) error { return send(ctx, Item(i), to) }); err != nil {
			return nil, fmt.Errorf("side file: %w", err)
		}
	}
	return send, nil
}

func describe(file *spec.SideFile, write func(io.Writer) error) error {
	info, err := os.Stat(file.Path)
	if err != nil {
		return err
	}
	if file.Path, err = filepath.Abs(file.Path); err != nil {
		return err
	}
	file.IsArchive = file.IsArchive || info.IsDir()
	file.Hash, err = Hash(io.Discard, write)
	return err
}

// Hash passes on what write writes, and returns its hash.
func Hash(to io.Writer, write func(io.Writer) error) (string, error) {
	hash := sha256.New()
	err := write(io.MultiWriter(hash, to))
	return hex.EncodeToString(hash.Sum(nil)), err
}
