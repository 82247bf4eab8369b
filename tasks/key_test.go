package tasks

import "testing"

func TestALimitedUserCannotTakeAnothersKey(t *testing.T) {
	ctx := t.Context()
	names := map[string]bool{keyNoteName(ctx, "nightly"): true}
	for _, user := range []string{"ann", "bob", "ann"} {
		names[keyNoteName(OnlyOf(ctx, user), "nightly")] = true
	}
	if len(names) != 3 {
		t.Errorf("the keys' notes are %v", names)
	}
}
