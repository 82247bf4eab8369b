// Join gives each order its customer's country. It shows two inputs with their
// own mappers, and a named output for the orders that have no customer. The
// inputs are CSV, with the columns id and country, and customer, day and amount.
//
//	mrnode run ./examples/join /customers /orders /joined
package main

import (
	"errors"
	"iter"

	"github.com/mrnode/mrnode/tasks/mr"
)

// key sorts a customer's own row before the orders, so these need not be held in memory.
type key = mr.Sorted[string, table]

type table int

const (
	customers table = iota
	orders
)

// row has the fields of both tables.
type row struct{ Country, Day, Amount string }

var unmatched = &mr.Named[string, order]{Folder: "_unmatched"}

type order struct{ Day, Amount string }

var job = mr.Job[key, row]{
	Map: mr.Inputs(
		mr.MapCSV(&mr.CSV{Columns: []string{"id", "country"}}, func(r mr.Row, out *mr.Emitter[key, row]) error {
			out.Emit(key{Group: r.Field(0), Order: customers}, row{Country: r.Field(1)})
			return nil
		}),
		mr.MapCSV(&mr.CSV{Columns: []string{"customer", "day", "amount"}}, func(r mr.Row, out *mr.Emitter[key, row]) error {
			out.Emit(key{Group: r.Field(0), Order: orders}, row{Day: r.Field(1), Amount: r.Field(2)})
			return nil
		}),
	),
	Reduce: mr.ReduceSorted(join),
}

func join(id string, rows iter.Seq2[table, row], out *mr.Emitter[string, row]) error {
	country, isKnown := "", false
	for from, r := range rows {
		switch {
		case from == customers && isKnown:
			return errors.New("two customers have this id")
		case from == customers:
			country, isKnown = r.Country, true
		case isKnown:
			out.Emit(id, row{country, r.Day, r.Amount})
		default:
			unmatched.Emit(out, id, order{r.Day, r.Amount})
		}
	}
	return nil
}

func main() { mr.Main(job) }
