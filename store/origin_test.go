package store

import (
	"io/fs"
	"testing"
)

func TestARepeatedPutChangesNothing(t *testing.T) {
	nodes := newCluster(t, 1)
	n, options := nodes[0], WriteOptions{Origin: Origin{WriteID: 7}}
	first := must(n.put("/file", []byte("first"), options))(t)
	check(t, errorOf(n.put("/file", []byte("again"), options)))
	check(t, n.PutBatch(t.Context(), []BatchItem{{Path: "/file", Data: []byte("again")}, {Path: "/new", Data: []byte("new")}}, options))
	options.WriteID++
	expectError(t, errorOf(n.put("/file", []byte("other"), options)), fs.ErrExist)

	waitForContents(nodes, 2)
	n.expectEntry(first, []byte("first"))
	n.expectFile("/file", []byte("first"))
	n.expectFile("/new", []byte("new"))
}
