// Formatjob reads sales in any format, for the tests and the benchmark. It copies
// them to the format that --write names, or else adds them up by day.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path"
	"strconv"

	"github.com/mrnode/mrnode/tasks/mr"
	"github.com/mrnode/mrnode/tasks/mr/jsonl"
	"github.com/mrnode/mrnode/tasks/mr/parquet"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

type sale struct {
	Customer string  `json:"customer"`
	Day      string  `json:"day"`
	Amount   float64 `json:"amount"`
}

// daily is the part of a sale that the totals need.
type daily struct {
	Day    string  `json:"day"`
	Amount float64 `json:"amount"`
}

// dailyCents is that part of a copied sale.
type dailyCents struct {
	Day   string `json:"day"`
	Cents int64  `json:"cents"`
}

// copied has whole cents, which every engine writes alike.
type copied struct {
	Customer string `json:"customer" csv:"customer"`
	Day      string `json:"day" csv:"day"`
	Cents    int64  `json:"cents" csv:"cents"`
}

// A fixed-size sale is its customer, its day, its cents and a line feed.
const (
	customerBytes, dayBytes = 11, 10
	fixedBytes              = 32
)

var read, write = flag.String("read", "csv", "csv, json, parquet, fixed or files"), flag.String("write", "", "csv, json, parquet, fixed or files")

var areCopied = flag.Bool("copied", false, "the input is this job's own output")

func centsOf(amount float64) int64 { return int64(math.Round(amount * 100)) }

func mapperOf[T, K, V any](mapRecord func(T, *mr.Emitter[K, V]) error) mr.Mapper[K, V] {
	switch *read {
	case "json":
		return jsonl.Map(mapRecord)
	case "parquet":
		return parquet.Map(mapRecord)
	}
	return mr.MapCSVStructs(nil, mapRecord)
}

func totals() mr.Job[string, int64] {
	job := mr.Job[string, int64]{Combine: mr.Sum[int64], Map: mapperOf(func(d daily, out *mr.Emitter[string, int64]) error {
		if d.Day == "" {
			return mr.BadRecord(errors.New("it has no day"))
		}
		out.Emit(d.Day, centsOf(d.Amount))
		return nil
	})}
	switch {
	case *read == "fixed":
		job.Map = mr.MapFixed(fixedBytes, func(record []byte, out *mr.Emitter[string, int64]) error {
			text := string(record[customerBytes : fixedBytes-1])
			cents, err := strconv.ParseInt(text[dayBytes:], 10, 64)
			out.Emit(text[:dayBytes], cents)
			return err
		})
	case *read == "files":
		job.Map = mr.MapFiles(func(file mr.WholeFile, out *mr.Emitter[string, int64]) error {
			out.Emit("files", 1)
			out.Emit("lines", int64(bytes.Count(file.Content, []byte{'\n'})))
			return nil
		})
	case *areCopied:
		job.Map = mapperOf(func(d dailyCents, out *mr.Emitter[string, int64]) error {
			out.Emit(d.Day, d.Cents)
			return nil
		})
	}
	return job
}

func program() worker.Program {
	switch *write {
	case "":
		return totals().Program(nil)
	case "files":
		return mr.Job[string, []byte]{MapOnly: true, Output: mr.AsFiles(), Map: mr.MapFiles(func(file mr.WholeFile, out *mr.Emitter[string, []byte]) error {
			out.Emit(path.Base(file.Path), file.Content)
			return nil
		})}.Program(nil)
	case "fixed":
		record := make([]byte, 0, fixedBytes)
		return mr.Job[[]byte, mr.None]{MapOnly: true, Output: mr.AsFixed(fixedBytes), Map: mapperOf(func(s sale, out *mr.Emitter[[]byte, mr.None]) error {
			const zeros = "0000000000"
			var buffer [20]byte
			digits := strconv.AppendInt(buffer[:0], centsOf(s.Amount), 10)
			record = append(append(record[:0], s.Customer...), s.Day...)
			record = append(append(record, zeros[len(digits):]...), digits...)
			out.Emit(append(record, '\n'), mr.None{})
			return nil
		})}.Program(nil)
	}
	output := map[string]mr.Format{"csv": mr.AsDelimited(',', false), "json": jsonl.Format(), "parquet": parquet.Format()}[*write]
	return mr.Job[copied, mr.None]{MapOnly: true, Output: output, Map: mapperOf(func(s sale, out *mr.Emitter[copied, mr.None]) error {
		out.Emit(copied{s.Customer, s.Day, centsOf(s.Amount)}, mr.None{})
		return nil
	})}.Program(nil)
}

// chosenByFlags saves building a binary for each pair of formats.
type chosenByFlags struct{ worker.Program }

func (c *chosenByFlags) Configure(job *spec.Job) ([]spec.Shape, error) {
	if err := flag.CommandLine.Parse(job.Args); err != nil {
		return nil, err
	}
	c.Program = program()
	return c.Program.Configure(job)
}

func main() {
	fmt.Fprintln(os.Stderr, worker.Serve(&chosenByFlags{}))
	os.Exit(1)
}
