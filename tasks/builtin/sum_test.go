package builtin

import "testing"

func TestSumKeysStayOnOneLineAndApart(t *testing.T) {
	for key, want := range map[sumKey]string{
		"":         "",
		"Åsa \xff": "Åsa \xff",
		`C:\temp`:  `C:\temp`,
		`"Big" Co`: `"Big" Co`,
		"a\tb":     `"a\tb"`,
		"a\r\nb":   `"a\r\nb"`,
		`a\tb`:     `a\tb`,
		`"a\tb"`:   `"\"a\\tb\""`,
	} {
		if got, err := key.AppendText(nil); err != nil || string(got) != want {
			t.Errorf("%q: got %s, %v; want %s", key, got, err, want)
		}
	}
}

func TestSumRefusesWrongFlags(t *testing.T) {
	for _, c := range []struct {
		args  []string
		valid bool
	}{
		{[]string{"--key", "a", "--value", "2", "--separator", "tab", "--decimal", "comma"}, true},
		{[]string{"--key", "a"}, false},
		{[]string{"--key", "a", "--value", "b", "--separator", `"`}, false},
		{[]string{"--key", "a", "--value", "b", "--decimal", "dot"}, false},
	} {
		job := sum()
		job.Flags.SetOutput(t.Output())
		if valid := job.Flags.Parse(c.args) == nil && job.Setup() == nil; valid != c.valid {
			t.Errorf("%q: accepted is %v", c.args, valid)
		}
	}
}
