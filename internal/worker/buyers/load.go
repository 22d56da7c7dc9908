package buyers

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a buyers file.
const (
	MaxBytes   = 1 << 30
	MaxRows    = 10_000_000
	longestRow = 64 << 10
)

var errTooLarge = errors.New(
	"it is larger than 1 GiB, which is the limit: keep only the rows and columns that the sale needs",
)

// A File is a buyers file that has been checked.
type File struct {
	*Table
	// Columns are the header's names. The first is the id's.
	Columns []string
	// people are by the hash of their id.
	people map[uint64]person
	seed   maphash.Seed
}

type person struct{ number, line int32 }

// Load checks the file at path, and writes its table to tablePath. Names are the
// placeholders that it must fill. No error quotes anything in the file but an id.
func Load(path, tablePath string, names []string) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open it: %w", errors.Unwrap(err))
	}
	defer in.Close()
	if info, err := in.Stat(); err == nil && info.Size() > MaxBytes {
		return nil, errTooLarge
	}
	out, err := os.OpenFile(tablePath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	f := &File{people: map[uint64]person{}, seed: maphash.MakeSeed()}
	table := &tableWriter{out: bufio.NewWriterSize(out, 1<<16)}
	if err := f.read(transform.NewReader(in, textunicode.BOMOverride(transform.Nop)), names, table); err != nil {
		return nil, err
	}
	if len(f.people) == 0 {
		return nil, errors.New("it has a header and no rows")
	}
	if err := table.finish(); err != nil {
		return nil, fmt.Errorf("cannot copy it to the temporary folder (set TMPDIR to one with room): %w", err)
	}
	f.Table, err = Open(tablePath)
	return f, err
}

func (f *File) read(text io.Reader, names []string, table *tableWriter) error {
	buffered := bufio.NewReaderSize(text, longestRow)
	start, err := buffered.Peek(longestRow)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("cannot read it: %w", err)
	}
	header, err := findHeader(string(start), names)
	if err != nil {
		return err
	}
	f.Columns = header.names
	_, _ = buffered.Discard(header.length) // it was peeked
	source := &rowLimit{Reader: buffered, lineEnd: header.lineEnd}
	reader := newReader(source, header.delimiter)
	reader.ReuseRecord = true
	for line := header.line; ; {
		source.sinceRow = 0
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf(
				`line %d has a stray or unclosed quote: put such a value in quotes, and write each " in it as ""`,
				header.line+malformed.StartLine,
			)
		} else if err != nil {
			return fmt.Errorf("after line %d, %w", line, err)
		}
		line, _ = reader.FieldPos(0)
		line += header.line
		if row, err = header.check(row); err != nil {
			return fmt.Errorf("line %d %w", line, err)
		}
		if row == nil {
			continue
		}
		if len(f.people) == MaxRows {
			return fmt.Errorf("it has more than %d rows, which is the limit", MaxRows)
		}
		id := maphash.String(f.seed, row[0])
		if twin, found := f.people[id]; found {
			return fmt.Errorf("lines %d and %d have the same first value, which is the buyer's id: "+
				"give each person one row, with the id first", twin.line, line)
		}
		f.people[id] = person{int32(len(f.people) + 1), int32(line)}
		table.add(row)
	}
}

// rounded is how a spreadsheet saves a long number, whose last digits are then lost.
var rounded = regexp.MustCompile(`^\d[.,]\d+E\+\d\d$`)

// check returns a person's values, or nil for a row that is nobody's.
func (h header) check(row []string) ([]string, error) {
	filled := trim(row)
	if filled == 0 || isFence(row) {
		return nil, nil
	}
	// Some programs leave out empty values at a row's end, but a lone value is a note.
	width := len(h.values)
	short := len(row) < width && (len(row) == 1 || h.needed[len(h.names)-1])
	if filled > width || short {
		return nil, fmt.Errorf("does not fit the header, with values for %d of its %d columns: "+
			"remove a line that is no person's, and quote a value that has %q in it", filled, width, h.delimiter)
	}
	for len(row) < width {
		row = append(row, "")
	}
	row = row[h.skip:width]
	if slices.Equal(row, h.names) {
		return nil, nil // files that were joined
	}
	for i, value := range row {
		switch {
		case strings.ContainsAny(value, separator+string(rowEnd)) || h.needed[i] && !utf8.ValidString(value):
			return nil, errors.New("is not UTF-8: save the file as CSV UTF-8")
		case !h.needed[i]:
		case value == "":
			return nil, fmt.Errorf("has no value in column %d, which the request needs", h.skip+i+1)
		case strings.Contains(value, "E+") && rounded.MatchString(value):
			return nil, fmt.Errorf(
				"has a number in column %d that a spreadsheet has rounded, as in 1.23E+17: export that column as text",
				h.skip+i+1,
			)
		case i == 0 && strings.TrimLeft(value, "0123456789") == ".0":
			return nil, errors.New(
				"has an id that ends in .0, as if it were a fraction: export that column as whole numbers",
			)
		case i == 0 && strings.ContainsFunc(value, unicode.IsControl):
			return nil, errors.New("has a line break or another control character in its id: is a quote left open?")
		}
	}
	return row, nil
}

// isFence is true of the lines around text that was copied from Markdown.
func isFence(row []string) bool { return len(row) == 1 && strings.HasPrefix(row[0], "```") }

// trim takes the space off each value, and counts them up to the last that is not empty.
func trim(row []string) (filled int) {
	for i, value := range row {
		row[i] = strings.TrimFunc(value, func(r rune) bool {
			return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff'
		})
		if row[i] != "" {
			filled = i + 1
		}
	}
	return filled
}

// Person returns the number of the person with an id, or 0.
func (f *File) Person(id string) int64 { return int64(f.people[maphash.String(f.seed, id)].number) }

// A rowLimit stops a row, or a stream, that never ends, before it fills the memory.
type rowLimit struct {
	io.Reader
	lineEnd         byte
	sinceRow, total int
}

func (l *rowLimit) Read(p []byte) (int, error) {
	if l.total > MaxBytes {
		return 0, errTooLarge
	}
	if l.sinceRow > longestRow {
		return 0, errors.New("a row is longer than 64 KiB, which is the limit: is a quote left open?")
	}
	n, err := l.Reader.Read(p)
	l.sinceRow += n
	l.total += n
	for i := range n {
		if p[i] == l.lineEnd {
			p[i] = '\n'
		}
	}
	return n, err
}
