package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/mrnode/mrnode/tasks/archive"
)

// salesForm is a way to store the sales: in so many files, of the format that a suffix names.
type salesForm struct {
	suffix string
	files  int64
}

// folder returns the path of the sales in this form, making it unless it was kept from an earlier run.
func (f salesForm) folder(ctx context.Context, dir string, sizeBytes int64, seed uint64) (string, error) {
	source, err := sales.file(dir, sizeBytes, seed)
	if err != nil {
		return "", err
	}
	folder := fmt.Sprintf("%s-%d%s.d", strings.TrimSuffix(source, ".txt"), f.files, f.suffix)
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	partial := folder + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, 0o755)); err != nil {
		return "", err
	}
	file, err := os.Open(source)
	if err != nil {
		return "", err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Scan()
	header := lines.Text()
	for i := range f.files {
		rows := func(yield func(string) bool) {
			for left := sizeBytes / f.files; (left > 0 || i == f.files-1) && lines.Scan() && yield(lines.Text()); {
				left -= int64(len(lines.Bytes()) + 1)
			}
		}
		if err := writeSales(ctx, filepath.Join(partial, fmt.Sprintf("sales-%04d%s", i, f.suffix)), header, rows); err != nil {
			return "", err
		}
	}
	if err := lines.Err(); err != nil {
		return "", err
	}
	return folder, os.Rename(partial, folder)
}

func writeSales(ctx context.Context, path, header string, rows iter.Seq[string]) (err error) {
	if plain, isLzop := strings.CutSuffix(path, ".lzo"); isLzop {
		if err := writeSales(ctx, plain, header, rows); err != nil {
			return err
		}
		return execute(ctx, nil, "lzop", "--delete", plain)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	suffix := filepath.Ext(path)
	if suffix == ".parquet" {
		return writeParquetSales(file, rows)
	}
	var content io.Writer = file
	if codec := archive.Of(path); codec != nil {
		compressed := codec.NewWriter(file)
		defer func() { err = errors.Join(err, compressed.Close()) }()
		content = compressed
	}
	// A failed write shows in Flush.
	w := bufio.NewWriterSize(content, 1<<20)
	if strings.Contains(filepath.Base(path), ".csv") {
		fmt.Fprintln(w, header)
	}
	for row := range rows {
		switch cells := strings.Split(row, ","); suffix {
		case ".jsonl":
			fmt.Fprintf(w, "{\"customer\":%q,\"day\":%q,\"amount\":%s}\n", cells[0], cells[1], cells[2])
		case ".bin":
			fmt.Fprintf(w, "%s%s%010s\n", cells[0], cells[1], strings.Replace(cells[2], ".", "", 1))
		default:
			fmt.Fprintln(w, row)
		}
	}
	return w.Flush()
}

func writeParquetSales(file io.Writer, rows iter.Seq[string]) error {
	type sale struct {
		Customer string  `parquet:"customer,plain"`
		Day      string  `parquet:"day,dict"`
		Amount   float64 `parquet:"amount"`
	}
	const groupRows = 1 << 19
	w := parquet.NewGenericWriter[sale](file, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(groupRows))
	for row := range rows {
		cells := strings.Split(row, ",")
		amount, err := strconv.ParseFloat(cells[2], 64)
		if err == nil {
			_, err = w.Write([]sale{{cells[0], cells[1], amount}})
		}
		if err != nil {
			return err
		}
	}
	return w.Close()
}

// eachParquetRow gives each row of a file as a line.
func eachParquetRow(file io.ReaderAt, size int64, visit func(line string) error) error {
	opened, err := parquet.OpenFile(file, size)
	if err != nil {
		return err
	}
	reader := parquet.MultiRowGroup(opened.RowGroups()...).Rows()
	defer reader.Close()
	for rows := make([]parquet.Row, 1024); err == nil; {
		var n int
		n, err = reader.ReadRows(rows)
		for _, row := range rows[:n] {
			var line strings.Builder
			for _, value := range row {
				line.WriteString(value.String() + "\t")
			}
			err = cmp.Or(visit(line.String()), err)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
