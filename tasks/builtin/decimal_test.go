package builtin

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func printedSum(t *testing.T, terms ...string) (string, error) {
	t.Helper()
	var total decimal
	for _, term := range terms {
		d, err := decimalPoint.parse(term)
		if err != nil {
			t.Fatalf("%s: %v", term, err)
		}
		total = total.plus(d)
	}
	text, err := total.AppendText(nil)
	return string(text), err
}

func TestDecimalSumsEqualBigRationalsInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	digits := func(n int) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = "0000123456789999"[random.IntN(16)]
		}
		return string(text)
	}
	for range 5000 {
		var terms []string
		exact, scale := new(big.Rat), 0
		maxWhole, maxFraction := 1+random.IntN(22), 1+random.IntN(13)
		for range 1 + random.IntN(6) {
			fraction := digits(random.IntN(maxFraction))
			term := []string{"", "-"}[random.IntN(2)] + strings.TrimSuffix(digits(1+random.IntN(maxWhole))+"."+fraction, ".")
			value, _ := new(big.Rat).SetString(term)
			exact.Add(exact, value)
			terms, scale = append(terms, term), max(scale, len(fraction))
		}
		for range 2 {
			if got, err := printedSum(t, terms...); err != nil || got != exact.FloatString(scale) {
				t.Fatalf("%q: got %s, %v; want %s", terms, got, err, exact.FloatString(scale))
			}
			random.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
		}
	}
}

func TestDecimalOverflowIsAnError(t *testing.T) {
	const largest = "664613997892457936451903530140172287" // 2^119 - 1
	if got, err := printedSum(t, "-"+largest, "-1"); err != nil || got != "-664613997892457936451903530140172288" {
		t.Errorf("the lowest number: got %s, %v", got, err)
	}
	for _, terms := range [][]string{
		{largest, "1"},
		{largest, "1", "-5"},
		{"-" + largest, "-2"},
		{"1e30", "1e-30"},
		{"1e-30", "-1e30"},
	} {
		if got, err := printedSum(t, terms...); !errors.Is(err, errOverflow) {
			t.Errorf("%q: got %s, %v", terms, got, err)
		}
	}
}

func TestNumbersAreReadRightlyOrRefused(t *testing.T) {
	refusals := map[error]string{errNotNumber: "no", errAmbiguous: "?", errLooksComma: "comma", errOtherMark: "other", errOverflow: "big"}
	// The columns: decimalPoint, decimalComma, likelyPoint, eitherMark.
	cases := map[string]string{
		"-12":           "-12 -12 -12 -12",
		" +7 ":          "7 7 7 7",
		"(12)":          "-12 -12 -12 -12",
		"12-":           "-12 -12 -12 -12",
		"-0":            "0 0 0 0",
		"1.50":          "1.50 other 1.50 1.50",
		"1,50":          "other 1.50 comma 1.50",
		"−.5":           "-0.5 other -0.5 -0.5",
		"5.":            "5 other 5 5",
		"1.234":         "1.234 1234 1.234 ?",
		"1,234":         "1234 1.234 ? ?",
		"0,234":         "other 0.234 comma 0.234",
		"1234.567":      "1234.567 other 1234.567 1234.567",
		"1,234.5":       "1234.5 other 1234.5 1234.5",
		"1.234,5":       "other 1234.5 comma 1234.5",
		"1,234,567":     "1234567 other 1234567 1234567",
		"1.234.567":     "other 1234567 comma 1234567",
		"1\u00a0234,56": "other 1234.56 comma 1234.56",
		"1'234":         "1234 1234 1234 1234",
		"1.5E+3":        "1500 other 1500 1500",
		"15e-3":         "0.015 0.015 0.015 0.015",
	}
	for _, text := range []string{"", "-", ".", "--1", "-1-", "(-1)", "()", "e5", "1e", "NaN", "0x10", "$5", "5%", "1 2", "1,23,456", "1.2.3", "1 234'567", "1_000"} {
		cases[text] = "no no no no"
	}
	for _, text := range []string{"1e36", "-1e-300", strings.Repeat("9", 36)} {
		cases[text] = "big big big big"
	}
	for text, want := range cases {
		var got []string
		for _, n := range []notation{decimalPoint, decimalComma, likelyPoint, eitherMark} {
			d, err := n.parse(text)
			printed, _ := d.AppendText(nil)
			if err != nil {
				printed = []byte(refusals[err])
			}
			got = append(got, string(printed))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %s", text, got, want)
		}
	}
}
