// Package conn is the folder of each server's addresses and clients.
package conn

// NotAtHand is the error for a lack of means: a server that is neither given nor
// installed, or that cannot serve this lock or undergo this fault. What needs it
// is skipped. Its text says what to install or which flag to give.
type NotAtHand string

func (e NotAtHand) Error() string { return string(e) }
