package gossip

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/hashicorp/serf/serf"

	"github.com/mrnode/mrnode/gossip/fuzztest"
)

func FuzzTags(f *testing.F) {
	fuzztest.Seed(f, []byte("l0.5 f1024 s8 e1 nname"))
	f.Add([]byte("lNaN f-1 s-1"))
	f.Add([]byte("l1e999 s99999999999999999999"))
	fuzztest.Run(f, func(t *testing.T, data []byte) {
		tags := map[string]string{}
		for tag := range bytes.FieldsSeq(data) {
			tags[string(tag[:1])] = string(tag[1:])
		}
		member := decodeMember(serf.Member{Tags: tags})
		if _, err := json.Marshal(member.Load); err != nil || member.Load < 0 || member.FreeBytes < 0 || member.Slots < 0 || member.Slots > 1<<20 {
			t.Errorf("these cannot be shown, sorted or added up: %+v", member)
		}
	})
}
