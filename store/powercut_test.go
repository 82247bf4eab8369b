package store

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// platter is what a data folder would hold after a power cut: of each file the
// bytes, and of each folder the names, as they were at its last sync.
type platter struct {
	t    *testing.T
	root string

	mu      sync.Mutex
	files   map[uint64][]byte
	folders map[uint64]map[string]os.FileInfo
}

func inode(info os.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

func newPlatter(t *testing.T) *platter {
	return &platter{t: t, root: t.TempDir(), files: map[uint64][]byte{}, folders: map[uint64]map[string]os.FileInfo{}}
}

func (p *platter) sync(file *os.File) error {
	// It stays open, so that its inode's number is not used again.
	pinned, err := os.Open(file.Name())
	if err != nil {
		return err
	}
	p.t.Cleanup(func() { _ = pinned.Close() })
	info, err := pinned.Stat()
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !info.IsDir() {
		p.files[inode(info)], err = io.ReadAll(pinned)
		return err
	}
	children, err := pinned.Readdir(0)
	p.folders[inode(info)] = map[string]os.FileInfo{}
	for _, child := range children {
		p.folders[inode(info)][child.Name()] = child
	}
	return err
}

// cut returns a new folder that holds only what was synced.
func (p *platter) cut() *platter {
	p.mu.Lock()
	defer p.mu.Unlock()
	after := newPlatter(p.t)
	p.restore(must(os.Stat(p.root))(p.t), after.root, after)
	return after
}

func (p *platter) restore(info os.FileInfo, path string, after *platter) {
	if info.IsDir() {
		check(p.t, os.MkdirAll(path, 0o700))
		for name, child := range p.folders[inode(info)] {
			p.restore(child, filepath.Join(path, name), after)
		}
	} else {
		check(p.t, os.WriteFile(path, p.files[inode(info)], 0o600))
	}
	file := must(os.Open(path))(p.t)
	defer file.Close()
	check(p.t, after.sync(file))
}

func (p *platter) mount(config *Config) { config.DataDirs, config.Sync = []string{p.root}, p.sync }

func TestPowerCutsDuringWritesLoseNoAcknowledgedFile(t *testing.T) {
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint(size, " nodes"), func(t *testing.T) {
			var platters []*platter
			nodes := newCluster(t, size, func(config *Config) {
				config.Disk, platters = vfs.NewCrashableMem(), append(platters, newPlatter(t))
				platters[len(platters)-1].mount(config)
			})
			// One copy, so that no other node can hide a loss.
			options := WriteOptions{Replication: 1, BlockBytes: 100_000}
			var mu sync.Mutex
			acknowledged := map[string][]byte{}
			for round := range 3 {
				var writers sync.WaitGroup
				var stopped bool
				enough := make(chan struct{}, 1)
				for writer := range 3 {
					writers.Go(func() {
						for i := 0; ; i++ {
							name, data := fmt.Sprintf("/%d/%d/%d", round, writer, i), noise(byte(i), 1+i*77_777%250_000)
							_, err := nodes[writer%size].put(name, data, options)
							mu.Lock()
							over := stopped || err != nil
							if !over {
								acknowledged[name] = data
							}
							mu.Unlock()
							if over || i == 4 {
								select {
								case enough <- struct{}{}:
								default:
								}
							}
							if over {
								return
							}
						}
					})
				}
				<-enough
				mu.Lock()
				stopped = true
				mu.Unlock()
				var databases []vfs.FS
				for _, n := range nodes {
					databases = append(databases, n.config.Disk.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{}))
				}
				for i := range nodes {
					platters[i] = platters[i].cut()
				}
				writers.Wait()
				for _, n := range nodes {
					n.kill()
				}
				for i, n := range nodes {
					n.config.Disk = databases[i]
					platters[i].mount(&n.config)
					n.start()
				}
				if len(acknowledged) < 5*(round+1) {
					t.Fatalf("only %d files were written", len(acknowledged))
				}
				for name, data := range acknowledged {
					nodes[0].expectFile(name, data)
				}
			}
		})
	}
}
