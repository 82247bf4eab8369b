package s3

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	dialTimeout = 10 * time.Second
	// stallTimeout without a byte either way gives a connection up.
	stallTimeout = time.Minute
	idleTimeout  = 15 * time.Second
	maxIdleConns = 256
)

// sharedHTTP lets a job use the connections of the one before.
var sharedHTTP = sync.OnceValue(func() *http.Client { return newHTTP(nil) })

func httpTrusting(authorities string) (*http.Client, error) {
	if authorities == "" {
		return sharedHTTP(), nil
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM([]byte(authorities)) {
		return nil, errors.New("AWS_CA_BUNDLE holds no certificate")
	}
	return newHTTP(pool), nil
}

// newHTTP speaks HTTP/1.1, so that parallel requests get a connection each.
func newHTTP(authorities *x509.CertPool) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: dial, TLSClientConfig: &tls.Config{RootCAs: authorities},
			DisableCompression: true, MaxIdleConnsPerHost: maxIdleConns, IdleConnTimeout: idleTimeout,
		},
	}
}

func dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

// watchedConn moves both deadlines at each call, since the read of an answer
// already waits while a long request is written.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}
