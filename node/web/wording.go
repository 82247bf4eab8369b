package web

import (
	"fmt"
	"html/template"
	"path"
	"time"

	"github.com/dustin/go-humanize"
)

// wording is how pages write numbers and times.
var wording = template.FuncMap{
	"bytes":   func(n int64) string { return humanize.IBytes(uint64(max(0, n))) },
	"count":   humanize.Comma,
	"whole":   func(n int) string { return humanize.Comma(int64(n)) },
	"percent": func(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) },
	"moment":  func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"span":    span,
	"minus":   func(a, b int64) int64 { return a - b },
	"next":    func(n int) int { return n + 1 },
	"base":    path.Base,
}

// span takes an end of zero as now.
func span(began, ended time.Time) string {
	if began.IsZero() {
		return "–"
	}
	if ended.IsZero() {
		ended = time.Now()
	}
	return duration(ended.Sub(began))
}

func duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(0, d.Milliseconds()))
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}
