package container

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/tasks/spec"
)

func TestOnlyCredentialsAreWithheld(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "MRNODE_TOKEN MRNODE_DIR AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID AWS_SESSION_TOKEN github_token SSH_AUTH_SOCK PGPASSWORD GOOGLE_APPLICATION_CREDENTIALS",
		false: "PATH HOME LANG PYTHONPATH TOKENIZERS_PARALLELISM KEYMAP GIT_AUTHOR_NAME",
	} {
		for name := range strings.FieldsSeq(names) {
			if isWithheld(name+"=A_TOKEN") != want {
				t.Errorf("%s is withheld: %v", name, !want)
			}
		}
	}
}

func TestScratchIsCappedAndSparesTheDisksLastRoom(t *testing.T) {
	const gib = 1 << 30
	for _, test := range []struct {
		used, asked, free int64
		want              string
	}{
		{49 * gib, 0, 2 * gib, "<nil>"},
		{51 * gib, 0, 40 * gib, "passed its 50 GiB"},
		{51 * gib, 60 * gib, 40 * gib, "<nil>"},
		{10 * gib, 0, gib / 2, "nearly filled"},
		{gib / 4, 0, gib / 2, "<nil>"}, // others have filled it
	} {
		if err := checkScratchUse(test.used, test.asked, 100*gib, test.free); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestEachAttemptGetsAllThatItPrintedAndNoMore(t *testing.T) {
	pipe, child, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	defer child.Close()
	for attempt := range 200 {
		var whole, lines strings.Builder
		log := followLog(pipe, &whole, &lines)
		last := fmt.Sprint("panic: only in the text of ", attempt)
		printed := strings.Repeat("an earlier line\n", attempt*30) + last
		fmt.Fprint(child, printed)
		log.finish(false)
		if whole.String() != printed || lines.String() != printed+"\n" {
			t.Fatalf("attempt %d got %d and %d of %d bytes", attempt, whole.Len(), lines.Len(), len(printed))
		}
		if tail := log.tail(); len(tail) > spec.MaxStderrBytes || !strings.HasSuffix(tail, last) || !strings.Contains("\n"+printed, "\n"+tail) {
			t.Fatalf("attempt %d has the tail %q", attempt, tail)
		}
	}
}
