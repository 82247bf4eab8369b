package chaos

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrnode/mrnode/gossip/fault"
	"github.com/mrnode/mrnode/node/client"
	"github.com/mrnode/mrnode/node/launch"
	"github.com/mrnode/mrnode/tasks/spec"
)

func (s *strike) fillDisk() bool {
	rule, what := fault.Rule{NoRoom: true}, "blocks"
	if s.random.IntN(2) == 0 {
		rule, what = fault.Rule{DiskFull: true}, "blocks, tasks or its catalog"
	}
	s.say("%s has no room for %s", s.victim.Name, what)
	return s.liftAfter(s.lastWhileOthersServe, launch.Injections{s.victim.Faults.Inject(rule)})
}

// damage spoils a file of the given size, which is above zero.
type damage func(file *os.File, size int64, random *rand.Rand) error

func flipBit(file *os.File, size int64, random *rand.Rand) error {
	return flipAt(file, random.Int64N(size), random)
}

// flipBits leaves no partition of a map's output whole.
func flipBits(file *os.File, size int64, random *rand.Rand) (err error) {
	const stride = 256
	for offset := random.Int64N(min(size, stride)); offset < size && err == nil; offset += stride {
		err = flipAt(file, offset, random)
	}
	return err
}

func flipAt(file *os.File, offset int64, random *rand.Rand) error {
	var b [1]byte
	if _, err := file.ReadAt(b[:], offset); err != nil {
		return err
	}
	b[0] ^= 1 << random.IntN(8)
	_, err := file.WriteAt(b[:], offset)
	return err
}

func truncate(file *os.File, size int64, random *rand.Rand) error {
	return file.Truncate(random.Int64N(size))
}

// spoil returns how many of the files it damaged. Any may have just been deleted.
func (s *strike) spoil(paths []string, how damage) (damaged int) {
	for _, path := range paths {
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			continue
		}
		if info, err := file.Stat(); err == nil && info.Size() > 0 && how(file, info.Size(), s.random) == nil {
			damaged++
		}
		_ = file.Close()
	}
	return damaged
}

// filesBelow passes over whatever vanishes meanwhile.
func filesBelow(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// damageBlocks leaves the damage for clients and tasks to meet, before fsck looks.
func (s *strike) damageBlocks(how damage) bool {
	found := s.victim.Faults.Inject(fault.Rule{Step: fault.DamageFound})
	defer found.Lift()
	// The folders of finished replicas have names of two letters.
	replicas, _ := filepath.Glob(filepath.Join(escapeGlob(s.victim.Dir), "blocks", "??", "*"))
	s.say("damaged %d of the %d replica files of %s", s.spoil(shuffled(s, replicas)[:(len(replicas)+1)/2], how), len(replicas), s.victim.Name)
	s.archive.readThrough(s.victim)
	s.last()
	ctx, cancel := context.WithTimeout(s.ctx, attemptTimeout)
	defer cancel()
	_, fsckErr := s.victim.client.Fsck(ctx, "/", client.FsckOptions{Verify: true})
	if err := errors.Join(fsckErr, s.victim.Faults.Sync(ctx)); err != nil && !found.HasHit() {
		s.say("%v", err)
	}
	return found.HasHit()
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace

// damageMapOutput waits until some reducers are done and others have yet to fetch.
// The maps then run again, and emit other keys than the first reducers saw.
func (s *strike) damageMapOutput(how damage) bool {
	job, before := s.aimAtJob(isHalfReduced)
	if job == nil {
		return false
	}
	for _, m := range shuffled(s, s.cluster.spared()) {
		outputs := slices.DeleteFunc(filesBelow(filepath.Join(m.Dir, "scratch")), func(path string) bool {
			return !strings.Contains(path, before.ID) || !strings.Contains(filepath.Base(filepath.Dir(path)), "map-")
		})
		if damaged := s.spoil(outputs, how); damaged > 0 {
			s.say("damaged the output of %d maps of %s on %s", damaged, before.ID, m.Name)
			return s.follow(job, func(now spec.Status) bool {
				return now.Counters.Get(spec.LaunchedMaps) > before.Counters.Get(spec.LaunchedMaps)
			})
		}
	}
	return false
}
