package builtin

import (
	"regexp/syntax"
	"testing"
)

func TestRequiredLiteral(t *testing.T) {
	for pattern, want := range map[string]string{
		`needle`:           "needle",
		`^\d+ (ERROR) \w+`: "ERROR",
		`(ab)+c`:           "ab",
		`(?i)needle`:       "",
		`cat|dog`:          "",
		`(long)?x`:         "x",
		`(long)*x`:         "x",
		`\x{FFFD}`:         "",
	} {
		parsed, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		if got := requiredLiteral(parsed); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}
