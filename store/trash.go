package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mrnode/mrnode/store/blocks"
	"github.com/mrnode/mrnode/store/fsys"
)

// What a user removes keeps its path, below a bin for the hour (UTC):
//
//	/.Trash/USER/2027-01-02T17/the/old/path
//
// These are ordinary folders, but that a listing of the root leaves the trash
// out, so that no pattern, copy or job takes it in.
const (
	TrashRoot = "/.Trash"
	// TrashTime lets a mistake be noticed on the next working day.
	TrashTime = 24 * time.Hour

	binLayout = "2006-01-02T15"
	// spareBinLayout names a bin for one entry, whose path is taken in the hour's.
	spareBinLayout = binLayout + ".04.05.000000000"
)

var errTrashName = invalid("this name is kept for the trash")

func inTrash(name string) bool { return name == TrashRoot || isBelow(name, TrashRoot) }

// TrashOf returns the folder of a user's bins.
func TrashOf(user string) string {
	return path.Join(TrashRoot, path.Base(path.Clean("/"+cmp.Or(user, defaultOwner))))
}

func binAt(user string, now time.Time) string {
	return path.Join(TrashOf(user), now.UTC().Format(binLayout))
}

func (t *tree) moveToTrash(from, to *slot) error {
	if to.record == nil && t.move(from, to) == nil {
		return nil
	}
	spare := path.Join(TrashOf(t.user), time.Now().UTC().Format(spareBinLayout), from.path)
	if err := t.move(from, t.slot(spare)); err != nil {
		return pathError(t.op, from.path, invalid("it has no place in the trash (%v); -skipTrash removes it for good", errors.Unwrap(err)))
	}
	return nil
}

// expireTrash removes the bins whose last moment is TrashTime ago. One node is
// enough for that, and two would do no harm.
func (s *Store) expireTrash(now time.Time) error {
	if _, leads := s.catalog.Led()[shardOf(rootID)]; !leads {
		return nil
	}
	bins, err := fsys.Glob(s.ctx, s, TrashRoot+"/*/*")
	for _, bin := range bins {
		name := path.Base(bin.Path)
		hour, notBin := time.Parse(binLayout, name[:min(len(name), len(binLayout))])
		if err == nil && notBin == nil && now.Sub(hour) > time.Hour+TrashTime {
			err = s.Remove(s.ctx, bin.Path, true)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// measureTimeout keeps a huge trash from delaying a refusal.
const measureTimeout = 2 * time.Second

// explainFull adds to a refusal for lack of space how much is in the trash.
func (s *Store) explainFull(ctx context.Context, err error) error {
	if !errors.Is(err, blocks.ErrFull) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	var bytes uint64
	trash, walkErr := s.Stat(ctx, TrashRoot)
	if walkErr == nil {
		walkErr = s.walk(ctx, trash, func(entry fsys.Entry) error {
			bytes += uint64(entry.Size)
			return nil
		})
	}
	amount := humanize.IBytes(bytes)
	switch isWhole := walkErr == nil || errors.Is(walkErr, fs.ErrNotExist); {
	case bytes == 0 && isWhole:
		return fmt.Errorf("%w; the trash is empty", err)
	case !isWhole:
		amount = "at least " + amount
	}
	return fmt.Errorf("%w; the trash holds %s, which `mrnode fs expunge --all` frees", err, amount)
}
