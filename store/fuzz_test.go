package store

import (
	"math"
	"testing"

	"github.com/mrnode/mrnode/gossip/fuzztest"
	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/catalog"
)

func FuzzEntries(f *testing.F) {
	withParts := func(parts ...part) []byte { return catalog.Encode(entryRecord{Parts: parts}) }
	fuzztest.Seed(f, withParts(part{Size: 3 * MinBlockBytes, BlockBytes: MinBlockBytes}, part{Size: 1, BlockBytes: DefaultBlockBytes}))
	fuzztest.Seed(f, catalog.Encode(entryRecord{Folder: &folderID{1}, ModTime: 1, Stay: &stay{}}))
	f.Add(withParts(part{Size: 1 << 36, BlockBytes: MinBlockBytes}))
	f.Add(withParts(part{Size: math.MaxInt64, BlockBytes: math.MaxInt64}, part{Size: 2, BlockBytes: MinBlockBytes}))
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		_, _ = rpc.Unmarshal[contentRecord](data)
		_, _ = rpc.Unmarshal[releaseRecord](data)
		record, _ := rpc.Unmarshal[entryRecord](data)
		file := record.entry("/file")
		if _, err := new(Store).Read(t.Context(), file, 0, math.MaxInt64); err != nil {
			return
		}
		if last := extentsOf(record.Parts, file.Size-1, file.Size); file.Size < 0 || file.Size > 0 && (len(last) != 1 || last[0].offset+last[0].length != file.Size) {
			t.Errorf("opened a file of %d bytes that ends with the blocks %v", file.Size, last)
		}
	})
}
