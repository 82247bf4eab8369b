package webhdfs

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/netip"
)

// A token of Hadoop's is four fields, each after a byte with its length: an
// identifier, a password, a kind and the address of the service. Ours is the password.
const (
	tokenIdentifier = "mrnode"
	tokenKind       = "WEBHDFS delegation"
	secureTokenKind = "SWEBHDFS delegation"
)

// CheckService refuses an address that Hadoop would never match with the one it dials.
func CheckService(addr string) error {
	if _, err := netip.ParseAddrPort(addr); err != nil {
		return fmt.Errorf("give the IP address and the HTTP port of a node, as in 127.0.0.1:7072, not %q", addr)
	}
	return nil
}

// HadoopToken wraps a token for $HADOOP_TOKEN. service has passed CheckService.
// Beyond loopback nodes speak TLS, which Hadoop calls swebhdfs.
func HadoopToken(token, service string) string {
	kind := secureTokenKind
	if addr, _ := netip.ParseAddrPort(service); addr.Addr().IsLoopback() {
		kind = tokenKind
	}
	var fields []byte
	for _, field := range []string{tokenIdentifier, token, kind, service} {
		fields = append(append(fields, byte(len(field))), field...)
	}
	return base64.RawURLEncoding.EncodeToString(fields)
}

// delegation returns the token of a request's query, wrapped or not.
func delegation(r *http.Request) string {
	given := r.URL.Query().Get("delegation")
	fields, err := base64.RawURLEncoding.DecodeString(given)
	start := 1 + len(tokenIdentifier) + 1
	if err != nil || len(fields) < start || string(fields[1:start-1]) != tokenIdentifier {
		return given
	}
	return string(fields[start:min(len(fields), start+int(fields[start-1]))])
}
