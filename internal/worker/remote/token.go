package remote

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math/big"
	"strings"
	"time"

	"golang.org/x/crypto/argon2"
)

// TokenVariable is the environment variable that holds the shared secret.
const TokenVariable = "LOCKBENCH_TOKEN"

const (
	shortestToken = 16
	// Whoever connects sees the public key, and can try guesses against it at home.
	// These make each guess costly.
	passes, memoryKiB = 2, 19 << 10
	peerName          = "lockbench"
)

// Credentials prove to the other end that this one knows the token.
type Credentials struct{ config *tls.Config }

// NewCredentials derives a key from the token. Each end presents a certificate
// for that key and trusts no other, so the token itself never travels.
func NewCredentials(token string) (Credentials, error) {
	const remedy = "give the coordinator and every worker the same secret, such as the output of `openssl rand -hex 16`"
	token = strings.TrimSpace(strings.TrimPrefix(token, "\ufeff"))
	switch {
	case token == "":
		return Credentials{}, fmt.Errorf("%s is not set: %s", TokenVariable, remedy)
	case len(token) < shortestToken:
		return Credentials{}, fmt.Errorf("%s has fewer than %d characters: %s", TokenVariable, shortestToken, remedy)
	}
	key := ed25519.NewKeyFromSeed(
		argon2.IDKey([]byte(token), []byte("lockbench remote workers"), passes, memoryKiB, 1, ed25519.SeedSize))
	// Ed25519 signs deterministically, so every host makes the same certificate.
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		DNSNames:     []string{peerName},
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		KeyUsage:     x509.KeyUsageDigitalSignature,
		ExtKeyUsage:  []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return Credentials{}, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return Credentials{}, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return Credentials{&tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		RootCAs:      trusted, ServerName: peerName,
		ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		SessionTicketsDisabled: true,
	}}, nil
}
