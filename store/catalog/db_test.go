package catalog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
)

func TestADatabaseWithoutItsManifestKeepsItsTables(t *testing.T) {
	dir := t.TempDir()
	db, err := OpenDB(dir, nil, nil)
	check(t, err)
	check(t, db.Set([]byte("b"), []byte("the only copy"), pebble.Sync))
	check(t, db.Flush())
	check(t, db.Close())
	markers, _ := filepath.Glob(dir + "/*/marker.manifest.*")
	check(t, os.Remove(markers[0]))

	if db, err = OpenDB(dir, nil, nil); err == nil {
		check(t, db.Close())
	}
	tables, _ := filepath.Glob(dir + "/*/*.sst")
	if err == nil || !strings.Contains(err.Error(), "lost its manifest") || len(tables) != 1 {
		t.Errorf("got the error %v, and the tables %v", err, tables)
	}
}
