package streaming

import (
	"errors"
	"fmt"
	"strings"
)

// arity is how many words follow an option.
type arity uint8

const (
	noValue arity = iota + 1
	oneValue
	// manyValues end before the next word that starts with a dash.
	manyValues
)

// options are those of `mapred streaming`, and Hadoop's generic ones.
var options = map[string]arity{
	"D": oneValue, "define": oneValue, "conf": oneValue, "fs": oneValue, "jt": oneValue,
	"files": oneValue, "archives": oneValue, "libjars": oneValue, "tokenCacheFile": oneValue,

	"input": manyValues, "output": oneValue, "mapper": oneValue, "combiner": oneValue, "reducer": oneValue,
	"numReduceTasks": oneValue, "inputformat": oneValue, "outputformat": oneValue, "partitioner": oneValue,
	"cmdenv": oneValue, "lazyOutput": noValue, "io": oneValue, "inputreader": oneValue,
	"mapdebug": oneValue, "reducedebug": oneValue,
	"background": noValue, "verbose": noValue, "debug": noValue, "info": noValue, "help": noValue, "h": noValue,

	"file": manyValues, "cacheFile": manyValues, "cacheArchive": manyValues,
	"jobconf": oneValue, "dfs": oneValue, "additionalconfspec": oneValue,
}

// synonyms share one list of values, so that the last of them wins.
var synonyms = map[string]string{"define": "D", "jobconf": "D", "dfs": "fs", "additionalconfspec": "conf", "info": "help", "h": "help"}

// Arguments are a command line, sorted by option. Options may come in any order.
type Arguments struct {
	values map[string][]string
	// Others are the caller's own flags, with their values.
	Others []string
}

// ParseArguments reads a command line. For a word that is no option of Hadoop's,
// otherWords says how many words that flag takes up, or 0 if there is no such flag.
func ParseArguments(words []string, otherWords func(word string) int) (Arguments, error) {
	a := Arguments{values: map[string][]string{}}
	for len(words) > 0 {
		word, width := words[0], 1
		name := optionName(word)
		switch options[name] {
		case noValue:
			a.add(name, "true")
		case oneValue:
			if width < len(words) && options[optionName(words[width])] == 0 {
				width++
			}
		case manyValues:
			for width < len(words) && !strings.HasPrefix(words[width], "-") {
				width++
			}
		default:
			if width = min(otherWords(word), len(words)); width > 0 {
				a.Others = append(a.Others, words[:width]...)
			} else if property, isProperty := cutProperty(word); isProperty {
				a.add("D", property)
				width = 1
			} else if name != "" {
				return a, fmt.Errorf("unknown option %s", word)
			} else {
				return a, fmt.Errorf("%q belongs to no option; put quotes around a command that has spaces", word)
			}
		}
		if options[name] > noValue {
			if width == 1 {
				return a, fmt.Errorf("%s needs a value", word)
			}
			a.add(name, words[1:width]...)
		}
		words = words[width:]
	}
	if !a.WantsHelp() && (!a.has("input") || a.first("output") == "") {
		return a, errors.New("a job needs -input and -output")
	}
	return a, nil
}

// optionName is "" for a word without a dash. Hadoop takes one dash or two.
func optionName(word string) string {
	name, isOption := strings.CutPrefix(word, "-")
	if !isOption {
		return ""
	}
	return strings.TrimPrefix(name, "-")
}

func cutProperty(word string) (property string, found bool) {
	if property, found = strings.CutPrefix(word, "--define="); !found {
		property, found = strings.CutPrefix(word, "-D")
	}
	return property, found
}

func (a Arguments) add(name string, values ...string) {
	if usual, isSynonym := synonyms[name]; isSynonym {
		name = usual
	}
	a.values[name] = append(a.values[name], values...)
}

func (a Arguments) has(name string) bool { return len(a.values[name]) > 0 }

// first is the value that counts, of an option that should not be repeated.
func (a Arguments) first(name string) string {
	if !a.has(name) {
		return ""
	}
	return a.values[name][0]
}

// WantsHelp reports whether -help or -info was given.
func (a Arguments) WantsHelp() bool { return a.has("help") }

// splitCommand cuts a command into words as Hadoop does. There is no shell:
// spaces end a word outside quotes, and each opening or closing quote ends one too.
func splitCommand(command string) (words []string) {
	var quote byte
	start := 0
	for i := range len(command) + 1 {
		switch {
		case i == len(command) || quote == 0 && command[i] == ' ':
		case quote == 0 && (command[i] == '"' || command[i] == '\''):
			quote = command[i]
		case quote != 0 && command[i] == quote:
			quote = 0
		default:
			continue
		}
		if i > start {
			words = append(words, command[start:i])
		}
		start = i + 1
	}
	return words
}

// splitPaths cuts a list at the commas that are not inside a glob's braces.
func splitPaths(list string) []string {
	depth := 0
	var paths []string
	start := 0
	for i, c := range []byte(list + ",") {
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == ',' && (depth <= 0 || i == len(list)):
			if i > start {
				paths = append(paths, list[start:i])
			}
			start = i + 1
		}
	}
	return paths
}
