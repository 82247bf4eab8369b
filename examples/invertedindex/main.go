// Invertedindex lists each word with the names of the files that have it. It
// shows the current file's name, a side file and a total order:
//
//	mrnode run ./examples/invertedindex --file stop.txt --stop-words stop.txt /books /index
package main

import (
	"flag"
	"iter"
	"os"
	"path"
	"strings"

	"github.com/mrnode/mrnode/tasks/mr"
)

var (
	stopWordsFile = flag.String("stop-words", "", "a side file with words to leave out")
	stopWords     map[string]bool
)

// mention is a word and a file. A word's files reach the reduce in order.
type mention = mr.Sorted[string, string]

var job = mr.Job[mention, mr.None]{
	Setup: loadStopWords,
	Map: mr.MapLines(func(line string, out *mr.Emitter[mention, mr.None]) error {
		file := path.Base(out.File())
		for word := range mr.Words(line) {
			if !stopWords[word] {
				out.Emit(mention{Group: word, Order: file}, mr.None{})
			}
		}
		return nil
	}),
	// Most repeats of a mention never leave their map.
	Combine:    func(a, _ mr.None) mr.None { return a },
	Reduce:     mr.ReduceSorted(listFiles),
	TotalOrder: true,
}

func loadStopWords() error {
	stopWords = map[string]bool{}
	if *stopWordsFile == "" {
		return nil
	}
	text, err := os.ReadFile(*stopWordsFile)
	for word := range strings.FieldsSeq(string(text)) {
		stopWords[word] = true
	}
	return err
}

func listFiles(word string, mentions iter.Seq2[string, mr.None], out *mr.Emitter[string, []string]) error {
	var files []string
	for file := range mentions {
		if len(files) == 0 || file != files[len(files)-1] {
			files = append(files, file)
		}
	}
	out.Emit(word, files)
	return nil
}

func main() { mr.Main(job) }
