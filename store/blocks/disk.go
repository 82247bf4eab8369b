package blocks

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/mrnode/mrnode/store/durable"
)

const (
	// buckets keeps folders short, so that a content's blocks are found by listing one.
	buckets = 256
	// listPageNames bounds the memory that listing a folder takes.
	listPageNames = 1024
)

// disk is the blocks folder of one data folder.
type disk struct {
	root         string
	device       uint64
	reserveBytes int64
	// durable marks the buckets whose own folder is known to survive a crash.
	durable [buckets]atomic.Bool
}

func openDisk(dir string, reserveBytes int64) (*disk, error) {
	d := &disk{root: filepath.Join(dir, "blocks"), reserveBytes: reserveBytes}
	var stat unix.Stat_t
	err := os.RemoveAll(d.tempDir())
	if err == nil {
		err = makeDurableDir(d.root)
	}
	if err == nil {
		err = os.Mkdir(d.tempDir(), 0o700)
	}
	if err == nil {
		err = unix.Stat(d.root, &stat)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the data folder %s: %w", dir, err)
	}
	d.device = uint64(stat.Dev) //nolint:unconvert // the type differs between platforms
	return d, nil
}

// makeDurableDir makes a folder, and any missing parents, that a crash cannot undo.
func makeDurableDir(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := makeDurableDir(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncDir(parent)
}

func bucketOf(content [16]byte) int { return int(xxhash.Sum64(content[:]) % buckets) }

func (d *disk) tempDir() string { return filepath.Join(d.root, "tmp") }

func (d *disk) bucketDir(bucket int) string {
	return filepath.Join(d.root, fmt.Sprintf("%02x", bucket))
}

func (d *disk) path(id ID) string {
	return filepath.Join(d.bucketDir(bucketOf(id.Content)), id.String())
}

// publish gives a synced file its final name, durably.
func (d *disk) publish(tempPath string, id ID) error {
	bucket := bucketOf(id.Content)
	if !d.durable[bucket].Load() {
		if err := makeDurableDir(d.bucketDir(bucket)); err != nil {
			return err
		}
		d.durable[bucket].Store(true)
	}
	if err := os.Rename(tempPath, d.path(id)); err != nil {
		return err
	}
	return durable.SyncDir(d.bucketDir(bucket))
}

// eachReplica visits the replicas in a bucket, and passes over any other file.
func (d *disk) eachReplica(bucket int, visit func(content [16]byte, path string) error) error {
	dir, err := os.Open(d.bucketDir(bucket))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	for {
		names, err := dir.Readdirnames(listPageNames)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, name := range names {
			prefix, _, found := strings.Cut(name, "-")
			if content, err := hex.DecodeString(prefix); found && err == nil && len(content) == 16 {
				if err := visit([16]byte(content), filepath.Join(dir.Name(), name)); err != nil {
					return err
				}
			}
		}
	}
}

func roomBytes(dir string, reserveBytes int64) (int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return 0, fmt.Errorf("cannot use the disk of %s: %w", dir, err)
	}
	return max(0, int64(stat.Bavail)*int64(stat.Bsize)-reserveBytes), nil //nolint:unconvert // the types differ between platforms
}

func checkRoom(dir string, reserveBytes, wantBytes int64) error {
	room, err := roomBytes(dir, reserveBytes)
	if err == nil && room < wantBytes {
		return ErrFull.Errorf("the disk of %s is full", dir)
	}
	return err
}

type disks []*disk

// inOrder returns the disks in the order in which a block is put on them and
// looked for. Consecutive blocks start at consecutive disks, to use all at once.
func (ds disks) inOrder(id ID) disks {
	first := (bucketOf(id.Content) + int(id.Index%uint32(len(ds)))) % len(ds)
	return slices.Concat(ds[first:], ds[:first])
}

// freeBytes counts a device once, however many data folders are on it.
func (ds disks) freeBytes() (total int64) {
	counted := map[uint64]bool{}
	for _, d := range ds {
		if room, err := roomBytes(d.root, d.reserveBytes); err == nil && !counted[d.device] {
			total, counted[d.device] = total+room, true
		}
	}
	return total
}
