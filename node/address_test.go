package node

import (
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for _, c := range []struct{ listen, advertise, member, want string }{
		{"", "", "", "127.0.0.1:7070 127.0.0.1:7070"},
		{"", "", "127.0.0.1:9000", "127.0.0.1:7070 127.0.0.1:7070"},
		{"localhost", "", "", "127.0.0.1:7070 127.0.0.1:7070"},
		{"[::1]:8000", "", "", "[::1]:8000 [::1]:8000"},
		{":8000", "localhost", "", "0.0.0.0:8000 localhost:8000"},
		{"0.0.0.0:8000", "127.0.0.2:9000", "", "0.0.0.0:8000 127.0.0.2:9000"},
	} {
		found, err := findAddresses(t.Context(), Settings{Listen: c.listen, Advertise: c.advertise}, c.member)
		if got := found.bind.String() + " " + found.text; err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestAWildcardIsNeverAdvertised(t *testing.T) {
	found, err := findAddresses(t.Context(), Settings{Listen: "0.0.0.0:8000"}, "")
	if err != nil || found.advertise.Addr().IsUnspecified() || found.advertise.Port() != 8000 {
		t.Errorf("advertises %s, %v", found.advertise, err)
	}
	if _, err := findAddresses(t.Context(), Settings{Advertise: "0.0.0.0"}, ""); err == nil || !strings.Contains(err.Error(), "--advertise") {
		t.Errorf("got %v", err)
	}
}
