package builtin

import (
	"errors"
	"flag"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/mrnode/mrnode/tasks/mr"
)

func grep() mr.Job[string, mr.None] {
	var pattern *regexp.Regexp
	var literal string
	flags := flag.NewFlagSet("grep", flag.ContinueOnError)
	flags.Func("pattern", "the regular expression, in Go's syntax", func(text string) (err error) {
		pattern, err = regexp.Compile(text)
		return err
	})
	return mr.Job[string, mr.None]{
		Flags: flags,
		Setup: func() error {
			if pattern == nil {
				return errors.New("grep needs --pattern RE")
			}
			parsed, err := syntax.Parse(pattern.String(), syntax.Perl)
			if err == nil {
				literal = requiredLiteral(parsed)
			}
			return err
		},
		Map: mr.MapLines(func(line string, out *mr.Emitter[string, mr.None]) error {
			// Most lines fail the plain search, which is far cheaper than the pattern.
			if strings.Contains(line, literal) && pattern.MatchString(line) {
				out.Emit(line, mr.None{})
			}
			return nil
		}),
		MapOnly: true,
	}
}

// requiredLiteral returns text that every match contains, the longest that it finds.
func requiredLiteral(re *syntax.Regexp) (longest string) {
	switch re.Op {
	case syntax.OpLiteral:
		// The replacement character also matches any invalid byte.
		if text := string(re.Rune); re.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(text, utf8.RuneError) {
			return text
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if text := requiredLiteral(sub); len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}
