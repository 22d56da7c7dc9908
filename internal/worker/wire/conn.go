package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"sync"
)

// MaxMessage bounds what the other end can make this one allocate.
const MaxMessage = 16 << 20

// A Conn carries gob messages, each behind its length. Send may be called from
// many goroutines, Receive from one.
type Conn struct {
	sending sync.Mutex
	writer  io.Writer
	out     bytes.Buffer
	encoder *gob.Encoder

	reader  *bufio.Reader
	in      bytes.Buffer
	decoder *gob.Decoder
}

// NewConn returns a Conn on a reader and a writer.
func NewConn(r io.Reader, w io.Writer) *Conn {
	c := &Conn{writer: w, reader: bufio.NewReader(r)}
	c.encoder = gob.NewEncoder(&c.out)
	c.decoder = gob.NewDecoder(&c.in)
	return c
}

// Send writes one message.
func (c *Conn) Send(message any) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.out.Reset()
	c.out.Write(make([]byte, 4))
	if err := c.encoder.Encode(message); err != nil {
		return err
	}
	binary.BigEndian.PutUint32(c.out.Bytes(), uint32(c.out.Len()-4))
	_, err := c.writer.Write(c.out.Bytes())
	return err
}

// Receive reads one message into a pointer to a zero value. It returns io.EOF
// when the other end has closed between messages.
func (c *Conn) Receive(message any) error {
	var size uint32
	if err := binary.Read(c.reader, binary.BigEndian, &size); err != nil {
		return err
	}
	if size > MaxMessage {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", size, MaxMessage)
	}
	c.in.Reset()
	if _, err := io.CopyN(&c.in, c.reader, int64(size)); err != nil {
		return fmt.Errorf("a message was cut short: %w", io.ErrUnexpectedEOF)
	}
	if err := c.decoder.Decode(message); err != nil {
		return fmt.Errorf("a malformed message: %s", err.Error()) // not wrapped: gob's EOF is no clean end
	}
	return nil
}
