// Package buyers reads the file of --buyers. The coordinator checks it once and
// copies it into a table on disk, from which workers fetch a row for each attempt,
// so that no process holds the rows in memory.
package buyers

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
)

// A table's file has the rows, each with its values separated and an end; then where each
// row starts and where the last ends; and then the number of rows.
const (
	separator  = "\x00"
	rowEnd     = '\x01'
	offsetSize = 4
)

var order = binary.LittleEndian

// A Table has a row for each person. Many goroutines may read it at once.
type Table struct {
	file    *os.File
	rows    int64
	indexAt int64
}

// Open opens a table that Load has written.
func Open(path string) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var rows uint32
	end, err := file.Seek(-offsetSize, io.SeekEnd)
	if err := cmp.Or(err, binary.Read(file, order, &rows)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Table{file, int64(rows), end - int64(rows+1)*offsetSize}, nil
}

// Close closes the table's file.
func (t *Table) Close() error { return t.file.Close() }

// Rows is the number of people.
func (t *Table) Rows() int64 { return t.rows }

// Row returns the values of a person, numbered from 1.
func (t *Table) Row(person int64) ([]string, error) {
	var bounds [2 * offsetSize]byte
	var row []byte
	_, err := t.file.ReadAt(bounds[:], t.indexAt+(person-1)*offsetSize)
	if err == nil {
		from := order.Uint32(bounds[:])
		row = make([]byte, order.Uint32(bounds[offsetSize:])-from-1)
		_, err = t.file.ReadAt(row, int64(from))
	}
	if err != nil {
		return nil, fmt.Errorf("reading the copy of --buyers: %w", err)
	}
	return strings.Split(string(row), separator), nil
}

// Secrets yields every value but the ids.
func (t *Table) Secrets() iter.Seq[string] {
	return func(yield func(string) bool) {
		rows := bufio.NewReaderSize(io.NewSectionReader(t.file, 0, t.indexAt), 2*longestRow)
		for row, err := rows.ReadString(rowEnd); err == nil; row, err = rows.ReadString(rowEnd) {
			for _, value := range strings.Split(row[:len(row)-1], separator)[1:] {
				if !yield(value) {
					return
				}
			}
		}
	}
}

type tableWriter struct {
	out     *bufio.Writer // keeps the first error for finish
	offsets []byte
	size    uint32
}

func (w *tableWriter) add(row []string) {
	w.offsets = order.AppendUint32(w.offsets, w.size)
	n, _ := w.out.WriteString(strings.Join(row, separator))
	_ = w.out.WriteByte(rowEnd)
	w.size += uint32(n) + 1
}

func (w *tableWriter) finish() error {
	rows := len(w.offsets) / offsetSize
	_, _ = w.out.Write(w.offsets)
	_ = binary.Write(w.out, order, []uint32{w.size, uint32(rows)})
	return w.out.Flush()
}
