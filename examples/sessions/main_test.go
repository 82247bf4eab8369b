package main

import (
	"testing"

	"github.com/mrnode/mrnode/tasks/mr/mrtest"
)

func TestCutsSessionsAtLongPauses(t *testing.T) {
	result := mrtest.Run(t, job, mrtest.SkipBadRecords(1), mrtest.Lines(
		"2026-01-03T00:10:00Z ann /cart",
		"2026-01-03T09:00:00Z ann /help",
		"not a request",
		"2026-01-03T01:00:00+01:00 bob /home",
		"2026-01-02T23:50:00Z ann /home",
	))
	result.WantIn("day=2026-01-02", "ann\t2026-01-02T23:50:00Z\t20m0s\t2\t/home")
	result.WantIn("day=2026-01-03", "ann\t2026-01-03T09:00:00Z\t0s\t1\t/help", "bob\t2026-01-03T00:00:00Z\t0s\t1\t/home")
	if got := result.Counter("sessions", "bounces"); got != 2 {
		t.Errorf("%d bounces, want 2", got)
	}
}
