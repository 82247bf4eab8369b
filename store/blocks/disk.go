package blocks

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/mrnode/mrnode/gossip/fault"
)

const (
	// buckets keeps folders short, so that a content's blocks are found by listing one.
	buckets = 256
	// listPageNames bounds the memory that listing a folder takes.
	listPageNames = 1024
)

// suspicionTime is how long a disk that has failed is the last to get a block.
// Failures renew it, so it only bounds how long a mended disk stays idle.
const suspicionTime = time.Minute

// disk is the blocks folder of one data folder. After openDisk nothing makes
// that folder again, so the mount point of a disk that has gone stays empty.
type disk struct {
	root         string
	device       uint64
	reserveBytes int64
	sync         func(*os.File) error
	logger       *slog.Logger
	onFailure    func()
	// durable marks the buckets whose own folder is known to survive a crash.
	durable  [buckets]atomic.Bool
	failedAt atomic.Pointer[time.Time]
}

// openDisk returns a disk even if it fails: what can still be read there may be
// the last copy.
func openDisk(dir string, config Config, onFailure func()) *disk {
	d := &disk{root: filepath.Join(dir, "blocks"), reserveBytes: config.ReserveBytes, sync: config.Sync, logger: config.Logger, onFailure: onFailure}
	if d.sync == nil {
		d.sync = (*os.File).Sync
	}
	var stat unix.Stat_t
	_ = d.note(cmp.Or(d.makeDurableDir(d.root), os.RemoveAll(d.tempDir()), d.makeTempDir(), unix.Stat(d.root, &stat)))
	d.device = uint64(stat.Dev) //nolint:unconvert // the type differs between platforms
	return d
}

// note passes on the result of an operation, and suspects the disk if it failed
// for another reason than lack of room.
func (d *disk) note(err error) error {
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return ErrFull.Errorf("the disk of %s is full", d.root)
	}
	if err != nil && !errors.Is(err, ErrFull) {
		if !d.suspect() {
			d.logger.Warn("a data folder has failed or is not mounted; the node goes on without it", "folder", filepath.Dir(d.root), "error", err)
			d.onFailure()
		}
		d.failedAt.Store(new(time.Now()))
	}
	return err
}

func (d *disk) suspect() bool {
	at := d.failedAt.Load()
	return at != nil && time.Since(*at) < suspicionTime
}

func makeDir(dir string) error {
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (d *disk) makeTempDir() error { return makeDir(d.tempDir()) }

// makeDurableDir makes a folder that a crash cannot undo. Its parent must exist.
func (d *disk) makeDurableDir(dir string) error {
	if err := makeDir(dir); err != nil {
		return err
	}
	return d.syncDir(filepath.Dir(dir))
}

func (d *disk) syncDir(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return d.sync(folder)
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
		if err := d.makeDurableDir(d.bucketDir(bucket)); err != nil {
			return err
		}
		d.durable[bucket].Store(true)
	}
	if err := os.Rename(tempPath, d.path(id)); err != nil {
		d.durable[bucket].Store(false) // the bucket may have been removed
		return err
	}
	return d.syncDir(d.bucketDir(bucket))
}

// eachReplica visits the replicas in a bucket, and passes over any other file. What
// a failed disk cannot list counts as lost, so that walks go on to the other disks.
func (d *disk) eachReplica(bucket int, visit func(content [16]byte, path string) error) error {
	dir, err := os.Open(d.bucketDir(bucket))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return d.passOver(err)
	}
	defer dir.Close()
	for {
		names, err := dir.Readdirnames(listPageNames)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return d.passOver(err)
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

// passOver hides the failure of a disk, but not one of this process.
func (d *disk) passOver(err error) error {
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM) {
		return err
	}
	_ = d.note(err)
	return nil
}

func roomBytes(dir string, reserveBytes int64) (int64, error) {
	if fault.NoRoom() {
		return 0, nil
	}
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
	if len(ds) == 0 {
		return nil
	}
	first := (bucketOf(id.Content) + int(id.Index%uint32(len(ds)))) % len(ds)
	return slices.Concat(ds[first:], ds[:first])
}

// freeBytes counts a device once, however many data folders are on it.
func (ds disks) freeBytes() (total int64) {
	counted := map[uint64]bool{}
	for _, d := range ds {
		if room, err := roomBytes(d.root+"/.", d.reserveBytes); d.note(err) == nil && !d.suspect() && !counted[d.device] {
			total, counted[d.device] = total+room, true
		}
	}
	return total
}
