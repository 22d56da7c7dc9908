// Package conn is the folder of each server's addresses and clients, and has what they share.
package conn

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"syscall"
)

// NotAtHand is the error for a lack of means: a server that is neither given nor
// installed, or that cannot serve this lock or undergo this fault. What needs it
// is skipped. Its text says what to install or which flag to give.
type NotAtHand string

func (e NotAtHand) Error() string { return string(e) }

// The remedies for a server that is not there, and for one whose certificate is not trusted.
const (
	StartIt = "start it or correct the address, or leave the flag out to use a private server"
	TrustIt = "give its authority's certificate with --tls-ca, and use a host name that the certificate covers"
)

// Is tells whether an error is, or wraps, one of type E.
func Is[E error](err error) bool {
	_, is := errors.AsType[E](err)
	return is
}

// Unreachable tells whether an error came before there was a connection, so that nothing was sent.
func Unreachable(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial" || Is[*net.DNSError](err)
}

// Authorities reads the certificates of --tls-ca. Without any it returns nil, which stands for the system's.
func Authorities(pem []byte) (*x509.CertPool, error) {
	if len(pem) == 0 {
		return nil, nil
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, errors.New("--tls-ca holds no PEM certificate")
	}
	return roots, nil
}

// Raw is the socket of a connection, also under TLS.
func Raw(c net.Conn) (syscall.RawConn, error) {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	return c.(syscall.Conn).SyscallConn()
}
