package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/mrnode/mrnode/tasks/format"
)

// digest identifies the lines of an output, in any order and any number of parts.
type digest struct {
	lines   int64
	hashSum uint64
}

func (d digest) String() string { return fmt.Sprintf("%d lines with hash %016x", d.lines, d.hashSum) }

// digestOutput reads a folder's parts in the order of their names. If ordered
// is set it also checks that their lines ascend.
func digestOutput(dir string, ordered bool) (digest, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return digest{}, err
	}
	var total digest
	previous := ""
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "_") || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		err := eachLine(filepath.Join(dir, entry.Name()), func(line string) error {
			if ordered && line < previous {
				return fmt.Errorf("%s is out of order", format.Excerpt(line))
			}
			previous = line
			total.lines++
			total.hashSum += xxhash.Sum64String(line)
			return nil
		})
		if err != nil {
			return digest{}, err
		}
	}
	return total, nil
}

func eachLine(path string, visit func(line string) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if strings.HasSuffix(path, ".parquet") {
		return eachParquetRow(file, info.Size(), visit)
	}
	lines := format.NewLines(format.Section{Name: path, Data: file, Size: info.Size(), End: info.Size()}, 0)
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		if err := visit(line); err != nil {
			return lines.Bad(line, err)
		}
	}
	return lines.Err()
}
