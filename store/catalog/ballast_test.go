package catalog

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// smallDisk has a fixed size, of which the ballast takes its part.
type smallDisk struct {
	vfs.FS
	ballast             string
	size, used, refused atomic.Int64
}

func (d *smallDisk) ballastBytes() int64 {
	info, _ := os.Stat(d.ballast)
	return info.Size()
}

func (d *smallDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.Create(name, category)
	return smallDiskFile{file, d}, err
}

type smallDiskFile struct {
	vfs.File
	disk *smallDisk
}

func (f smallDiskFile) Write(data []byte) (int, error) {
	room := max(0, f.disk.size.Load()-f.disk.used.Load()-f.disk.ballastBytes())
	n, err := f.File.Write(data[:min(int64(len(data)), room)])
	if f.disk.used.Add(int64(n)); err == nil && n < len(data) {
		f.disk.refused.Add(1)
		err = &os.PathError{Op: "write", Err: unix.ENOSPC}
	}
	return n, err
}

func TestAFullDiskUsesTheBallastThenWaitsAndLosesNothing(t *testing.T) {
	t.Parallel()
	dir, logger := t.TempDir(), slog.New(slog.DiscardHandler)
	disk := &smallDisk{FS: vfs.Default, ballast: filepath.Join(dir, BallastName)}
	spare := newBallast(disk.ballast)
	spare.nextRefill = time.Now().Add(time.Hour) // the real disk has room, and would refill it
	if disk.ballastBytes() != ballastBytes {
		t.Fatalf("the ballast has %d bytes", disk.ballastBytes())
	}
	check(t, os.Truncate(disk.ballast, 1<<20))
	disk.size.Store(disk.ballastBytes()) // full from the start
	db, err := OpenDB(dir, patientFS{FS: disk, ballast: spare, logger: logger}, logger)
	check(t, err)

	const values = 30
	value := make([]byte, 50_000)
	var acknowledged atomic.Int64
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < values && err == nil; i++ {
			err = db.Set(fmt.Append(nil, i), value, pebble.Sync)
			acknowledged.Add(1)
		}
		done <- err
	}()
	eventually(t, "the ballast is used up", func() bool { return disk.ballastBytes() == 0 })
	refused := disk.refused.Load()
	eventually(t, "a write waits", func() bool { return disk.refused.Load() > refused+1 })
	if count := acknowledged.Load(); count < values/2 || count == values {
		t.Errorf("%d of %d writes went into the ballast's room", count, values)
	}
	disk.size.Add(1 << 30)
	check(t, <-done)
	check(t, db.Close())

	db, err = OpenDB(dir, nil, logger)
	check(t, err)
	defer db.Close()
	for i := range values {
		if got, err := loadBytes(db, fmt.Append(nil, i)); len(got) != len(value) {
			t.Errorf("value %d has %d bytes (%v)", i, len(got), err)
		}
	}
	if disk.ballastBytes() != ballastBytes {
		t.Errorf("the ballast was refilled to %d bytes", disk.ballastBytes())
	}
}
