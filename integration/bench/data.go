package main

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

const (
	// dataVersion is in each file's name. Raise it when a generator changes, so
	// that kept data is not taken for the new.
	dataVersion = 1

	vocabularyWords = 1_000_000
	wordsPerLine    = 12
	rareLiteral     = "needle-4711"
	linesPerLiteral = 100_000
	sortLineBytes   = 100
	customers       = 2_000_000
)

// A dataset makes a file line by line.
type dataset struct {
	name  string
	lines func(*rand.Rand) lineMaker
}

// A lineMaker appends the line of a number, counted from 0, without its ending.
type lineMaker func(out []byte, number int) []byte

var (
	zipfText    = dataset{"text", zipfLines}
	randomLines = dataset{"lines", randomLineMaker}
	sales       = dataset{"sales", salesRows}
)

// file returns the path of at least sizeBytes of the data, making it unless it
// was kept from an earlier run.
func (d dataset) file(dir string, sizeBytes int64, seed uint64) (string, error) {
	path := filepath.Join(dir, fmt.Sprintf("%s-%d-seed%d-v%d.txt", d.name, sizeBytes, seed, dataVersion))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	file, err := os.Create(path + ".partial")
	if err != nil {
		return "", err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	makeLine := d.lines(rand.New(rand.NewPCG(seed, dataVersion)))
	for number, written := 0, int64(0); written < sizeBytes && err == nil; number++ {
		line := append(makeLine(w.AvailableBuffer(), number), '\n')
		written += int64(len(line))
		_, err = w.Write(line)
	}
	if err := errors.Join(err, w.Flush(), file.Sync(), file.Close()); err != nil {
		return "", err
	}
	return path, os.Rename(file.Name(), path)
}

func zipfLines(random *rand.Rand) lineMaker {
	words := make([]string, 0, vocabularyWords)
	seen := make(map[string]bool, vocabularyWords)
	for len(words) < vocabularyWords {
		word := make([]byte, 2+random.IntN(11))
		for i := range word {
			word[i] = byte('a' + random.IntN(26))
		}
		if text := string(word); !seen[text] {
			seen[text] = true
			words = append(words, text)
		}
	}
	return func(out []byte, number int) []byte {
		// The logarithm of a rank is uniform when its frequency goes as 1/rank.
		var chosen [wordsPerLine]string
		for i := range chosen {
			chosen[i] = words[int(math.Exp(random.Float64()*math.Log(vocabularyWords+1)))-1]
		}
		if number%linesPerLiteral == 0 {
			chosen[random.IntN(wordsPerLine)] = rareLiteral
		}
		for _, word := range chosen {
			out = append(append(out, word...), ' ')
		}
		return out[:len(out)-1]
	}
}

func randomLineMaker(random *rand.Rand) lineMaker {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	return func(out []byte, _ int) []byte {
		var bits uint64
		for i := range sortLineBytes - 1 {
			if i%10 == 0 {
				bits = random.Uint64()
			}
			out, bits = append(out, alphabet[bits%64]), bits/64
		}
		return out
	}
}

func salesRows(random *rand.Rand) lineMaker {
	twoDigits := func(out []byte, before byte, n int) []byte {
		return append(out, before, byte('0'+n/10), byte('0'+n%10))
	}
	return func(out []byte, number int) []byte {
		if number == 0 {
			return append(out, "customer,day,amount"...)
		}
		out = strconv.AppendInt(append(out, "user"...), 1_000_000+random.Int64N(customers), 10)
		out = twoDigits(append(out, ",2026"...), '-', 1+random.IntN(12))
		out = twoDigits(out, '-', 1+random.IntN(28))
		out = strconv.AppendInt(append(out, ','), random.Int64N(1000), 10)
		return twoDigits(out, '.', random.IntN(100))
	}
}
