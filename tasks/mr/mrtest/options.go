package mrtest

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Option is an input or a setting of a run. Each input stands for one INPUT of
// "mrnode run", in the order given.
type Option struct{ apply func(*setting) error }

// setting is all that a test has given.
type setting struct {
	inputs         [][]file
	flags          []string
	sideFiles      map[string]string
	reducers       int
	skipBadRecords int64
	varies         bool
}

type file struct{ path, content string }

func set(change func(*setting)) Option {
	return Option{func(s *setting) error {
		change(s)
		return nil
	}}
}

// Lines is an input of one file with these lines.
func Lines(lines ...string) Option {
	return Text(strings.Join(append(slices.Clip(lines), ""), "\n"))
}

// Text is an input of one file with these bytes.
func Text(content string) Option {
	return set(func(s *setting) {
		s.inputs = append(s.inputs, []file{{fmt.Sprintf("input-%d", len(s.inputs)), content}})
	})
}

// Files is an input folder, with contents by path. As on a cluster, names that
// start with "_" or "." are skipped, so it can take [Result.Files].
func Files(contents map[string]string) Option {
	return set(func(s *setting) { s.inputs = append(s.inputs, visible(contents, "")) })
}

// Path is an input from a file or folder on disk, such as testdata/sales.csv.gz.
func Path(path string) Option {
	return Option{func(s *setting) error {
		var files []file
		err := filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
			inside, _ := filepath.Rel(path, name)
			if err != nil || entry.IsDir() || name != path && isHidden(inside) {
				return err
			}
			content, err := os.ReadFile(name)
			files = append(files, file{name, string(content)})
			return err
		})
		s.inputs = append(s.inputs, files)
		return err
	}}
}

// Flags gives the job its own flags, as in Flags("--min-length", "4"). Those of
// package flag's own types get their values back after the run.
func Flags(args ...string) Option {
	return set(func(s *setting) { s.flags = append(s.flags, args...) })
}

// SideFile puts a file in the job's current folder, as --file does. A test that
// uses it cannot be parallel.
func SideFile(name, content string) Option {
	return set(func(s *setting) {
		if s.sideFiles == nil {
			s.sideFiles = map[string]string{}
		}
		s.sideFiles[name] = content
	})
}

// Reducers is --reducers, for every run. Without it the result has one part.
func Reducers(n int) Option { return set(func(s *setting) { s.reducers = n }) }

// SkipBadRecords is --skip-bad-records.
func SkipBadRecords(n int64) Option { return set(func(s *setting) { s.skipBadRecords = n }) }

// Varies is for a job whose records rightly differ from run to run, such as a
// random sample. Every run must still succeed.
func Varies() Option { return set(func(s *setting) { s.varies = true }) }

func isHidden(path string) bool {
	return strings.Contains("/"+path, "/_") || strings.Contains("/"+path, "/.")
}

// visible lists the files that a job would read, in order, with prefix before their paths.
func visible(contents map[string]string, prefix string) (files []file) {
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		if !isHidden(path) {
			files = append(files, file{prefix + path, contents[path]})
		}
	}
	return files
}
