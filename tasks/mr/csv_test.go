package mr

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/tasks/format"
	"github.com/mrnode/mrnode/tasks/worker"
)

func mapCSVText(text string, csv *CSV, mapRow func(Row, *Emitter[None, None]) error) error {
	size := int64(len(text))
	section := format.Section{Name: "f.csv", Data: strings.NewReader(text), Size: size, End: size}
	return MapCSV(csv, mapRow).read(&input{task: &worker.MapTask{TaskContext: &worker.TaskContext{Pulse: &worker.Pulse{}}}, section: section, left: math.MaxInt64}, newEmitter[None, None](Task{pulse: &worker.Pulse{}}))
}

func TestRowsMayBeKept(t *testing.T) {
	const rows = 1000
	names := strings.Fields("a b c d e f")
	text := strings.Join(names, ";")
	for n := range rows {
		text += fmt.Sprintf("\na%[1]d;b%[1]d;c%[1]d;d%[1]d;e%[1]d;f%[1]d", n)
	}
	for count := 1; count <= len(names); count++ {
		var kept []Row
		err := mapCSVText(text, &CSV{Columns: names[:count]}, func(row Row, _ *Emitter[None, None]) error {
			kept = append(kept, row)
			return nil
		})
		if err != nil || len(kept) != rows {
			t.Fatalf("%d columns: got %d rows, %v", count, len(kept), err)
		}
		for n, row := range kept {
			for i, name := range names[:count] {
				if want := fmt.Sprint(name, n); row.Field(i) != want || row.Separator() != ';' {
					t.Fatalf("%d columns: got %q, want %q", count, row.Field(i), want)
				}
			}
		}
	}
}

func TestErrorOfMapRowNamesTheRow(t *testing.T) {
	err := mapCSVText("k,v\na,1\n", &CSV{Columns: []string{"v"}}, func(Row, *Emitter[None, None]) error {
		return errors.New("no good")
	})
	if want := `f.csv, byte 4: record "a,1": no good`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
