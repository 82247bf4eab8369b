package main

import (
	"strings"
	"testing"

	"github.com/mrnode/mrnode/tasks/mr/mrtest"
)

var someOrders = mrtest.Lines("day,customer,amount", "2026-01-02,c2,5.00", "2026-01-03,c9,7.50", "2026-01-04,c1,1.25")

func TestJoinsOrdersToCustomers(t *testing.T) {
	result := mrtest.Run(t, job, mrtest.Lines("id,country", "c1,Peru", "c2,Chad", "c3,Fiji"), someOrders)
	result.Want("c1\tPeru\t2026-01-04\t1.25", "c2\tChad\t2026-01-02\t5.00")
	result.WantIn("_unmatched", "c9\t2026-01-03\t7.50")
}

func TestRefusesAnIdThatIsUsedTwice(t *testing.T) {
	_, err := mrtest.Try(t, job, mrtest.Lines("id,country", "c1,Peru", "c1,Chad"), someOrders)
	if err == nil || !strings.Contains(err.Error(), `"c1": two customers`) {
		t.Errorf("got %v", err)
	}
}
