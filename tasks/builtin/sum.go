package builtin

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"

	"github.com/mrnode/mrnode/tasks/mr"
)

func sum() mr.Job[sumKey, decimal] {
	const keyColumn, valueColumn = 0, 1
	csv := &mr.CSV{Columns: make([]string, 2)}
	numbers, numbersWithSemicolons := likelyPoint, eitherMark

	flags := flag.NewFlagSet("sum", flag.ContinueOnError)
	flags.StringVar(&csv.Columns[keyColumn], "key", "", "the column to group by: its header name, or its number from 1")
	flags.StringVar(&csv.Columns[valueColumn], "value", "", "the column to add up")
	flags.BoolVar(&csv.NoQuoting, "no-quoting", false, "quotes are plain text")
	flags.BoolVar(&csv.Ragged, "ragged", false, "admit rows with more or fewer fields than the first")
	flags.Func("separator", "what is between fields, where a file does not show it", func(text string) (err error) {
		csv.Separator, err = parseSeparator(text)
		return err
	})
	flags.Func("decimal", "the decimal mark, point or comma, where a value does not show it", func(text string) error {
		stated, known := map[string]notation{"point": decimalPoint, ".": decimalPoint, "comma": decimalComma, ",": decimalComma}[text]
		if !known {
			return errors.New("it is point or comma")
		}
		numbers, numbersWithSemicolons = stated, stated
		return nil
	})

	return mr.Job[sumKey, decimal]{
		Flags: flags,
		Setup: func() error {
			if csv.Columns[keyColumn] == "" || csv.Columns[valueColumn] == "" {
				return errors.New("sum needs --key COLUMN and --value COLUMN: header names, or numbers from 1 where there is no header")
			}
			return nil
		},
		Map: mr.MapCSV(csv, func(row mr.Row, out *mr.Emitter[sumKey, decimal]) error {
			written, text := numbers, row.Field(valueColumn)
			if row.Separator() == ';' {
				written = numbersWithSemicolons
			}
			value, err := written.parse(text)
			if err != nil {
				if strings.TrimSpace(text) != "" {
					return written.refusal(text, err)
				}
				// As in a spreadsheet, an empty cell adds nothing.
				out.Count("sum", "EMPTY_VALUES", 1)
			}
			out.Emit(sumKey(row.Field(keyColumn)), value)
			return nil
		}),
		Combine: decimal.plus,
	}
}

// refusal lets a value be skipped, unless it casts doubt on how the others are read.
func (n notation) refusal(text string, err error) error {
	if n == likelyPoint && errors.Is(err, errNotNumber) {
		// A unit or a currency sign may hide the marks.
		_, inner := n.parse(strings.TrimFunc(text, func(r rune) bool { return r < '0' || r > '9' }))
		if errors.Is(inner, errLooksComma) || errors.Is(inner, errAmbiguous) {
			return fmt.Errorf("cannot add %.50q: %w; also, %w", text, err, inner)
		}
	}
	castsDoubt := errors.Is(err, errLooksComma) || errors.Is(err, errAmbiguous)
	if err = fmt.Errorf("cannot add %.50q: %w", text, err); castsDoubt {
		return err
	}
	return mr.BadRecord(err)
}

func parseSeparator(text string) (byte, error) {
	if text == "tab" || text == `\t` {
		text = "\t"
	}
	if len(text) != 1 || strings.ContainsAny(text, "\"\r\n") {
		return 0, errors.New("it is one ASCII character other than a quote, or the word tab")
	}
	return text[0], nil
}

// sumKey is a cell's text, which may hold the output's own separators.
type sumKey string

// AppendText writes a key with a tab or a line break as a quoted Go string. So
// it does one that looks like such a string, so that no two keys are written alike.
func (k sumKey) AppendText(out []byte) ([]byte, error) {
	for i := range len(k) {
		if b := k[i]; b == '\t' || b == '\n' || b == '\r' || b == '\\' && k[0] == '"' {
			return strconv.AppendQuote(out, string(k)), nil
		}
	}
	return append(out, k...), nil
}
