package gate

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"github.com/mrnode/mrnode/gossip/auth"
)

// certificateTime is the most that every browser accepts. Each start makes a new one.
const certificateTime = 820 * 24 * time.Hour

// Certify makes a certificate for hosts, which are names or addresses. It also
// returns that of its authority, whose key comes from the cluster's secret: one
// node's copy vouches for all.
func Certify(secret auth.Secret, hosts []string) (certificate *tls.Certificate, authorityPEM []byte, err error) {
	authorityKey, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), secret.AuthorityKey())
	if err != nil {
		return nil, nil, err
	}
	since := time.Now().Add(-24 * time.Hour) // clocks differ
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "mrnode cluster " + secret.ClusterID()}, NotBefore: since, NotAfter: since.AddDate(30, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	authorityDER, err := x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	if err == nil {
		authority, err = x509.ParseCertificate(authorityDER) // now with the id of its key
	}
	if err != nil {
		return nil, nil, err
	}

	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "mrnode"}, NotBefore: since, NotAfter: since.Add(certificateTime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else if host != "" {
			leaf.DNSNames = append(leaf.DNSNames, host)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	leafDER, err := x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), authorityKey)
	if err == nil {
		leaf, err = x509.ParseCertificate(leafDER)
	}
	certificate = &tls.Certificate{Certificate: [][]byte{leafDER}, PrivateKey: key, Leaf: leaf}
	return certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authorityDER}), err
}
