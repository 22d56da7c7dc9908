package protocol

import (
	"bytes"
	"regexp"

	"github.com/lockbench/lockbench/strategies"
)

// HTTP is the protocol of a stub.
const HTTP strategies.Server = "http"

// http1 follows a client that waits for each reply before it sends its next request.
type http1 struct {
	turn int64
	// sending means that a request has begun, and has no reply yet.
	sending bool
}

var (
	requestLine = regexp.MustCompile(`^([A-Z]+) ([^ ?]+)\S* HTTP/1`)
	// pathValue is a part of a path that is no plain word or version, such as an id.
	pathValue = regexp.MustCompile(`/(?:\d+\b|[^/]*(?:[^/a-z_-][^/]{2}|[^/]{2}[^/a-z_-])[^/]*)`)
)

func (h *http1) request(unread []byte) (Message, error) {
	m := Message{Data: unread}
	if h.sending {
		return m, nil
	}
	if !bytes.ContainsRune(unread, '\n') {
		return Message{}, nil
	}
	if line := requestLine.FindSubmatch(unread); line != nil {
		method, path := string(line[1]), pathValue.ReplaceAllString(string(line[2]), "/?")
		h.turn++
		h.sending = true
		m.Turn = h.turn
		m.Statement = Statement{Verb: method, Object: path, Shape: method + " " + path}
	}
	return m, nil
}

func (h *http1) reply(unread []byte) (Message, error) {
	if string(unread) == "HTTP/1.1 100 Continue\r\n\r\n" {
		return Message{Data: unread}, nil // it only asks for the request's body
	}
	h.sending = false
	return Message{Data: unread, Turn: h.turn}, nil
}
