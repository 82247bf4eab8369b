package client

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
)

func TestFilesAreNamedOnlyAfterASyncThatSmallOnesShare(t *testing.T) {
	const small = 3 * fewFiles
	for _, syncErr := range []error{nil, errors.New("the disk failed")} {
		dir := t.TempDir()
		root, err := os.OpenRoot(dir)
		if err != nil {
			t.Fatal(err)
		}
		defer root.Close()
		g := fakeNode(t, new(rpc.Mux)).newGetter(t.Context(), root, GetOptions{})
		var synced []int
		g.sync = func(root *os.Root, files []draft) error {
			if _, err := root.Stat(files[0].final); err == nil {
				t.Errorf("%s has its name before its sync", files[0].final)
			}
			synced = append(synced, len(files))
			return errors.Join(syncDrafts(root, files), syncErr)
		}
		for i := range small {
			g.fail(g.save(fmt.Sprint(i), strings.NewReader("small"), time.Time{}))
		}
		g.fail(g.save("large", strings.NewReader(strings.Repeat("x", aloneBytes)), time.Time{}))
		err, want := g.finish(), 1+small
		if syncErr != nil {
			want = 0
		}
		names := namesBelow(t, dir)
		if !errors.Is(err, syncErr) || fmt.Sprint(synced) != fmt.Sprint([]int{1, small}) || len(strings.Fields(names)) != want || strings.Contains(names, "COPYING") {
			t.Errorf("error %v, syncs of %v files, and these are left: %s", err, synced, names)
		}
	}
}
