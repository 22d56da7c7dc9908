package buyers

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
)

// sampledRows is how far the header is sought, and how many rows show the file's shape.
const sampledRows = 50

type header struct {
	delimiter rune
	lineEnd   byte
	sampledRow
	// skip counts the columns before the first that has a name, such as pandas' index.
	skip   int
	names  []string
	needed []bool
}

func newReader(text io.Reader, delimiter rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma = delimiter
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = delimiter != '\t'
	return reader
}

// A sampledRow is one that is not empty, without its empty values at the end.
type sampledRow struct {
	values []string
	// line is the row's own, and length the bytes up to its end.
	line, length int
}

func sample(start string, delimiter rune) (rows []sampledRow) {
	reader := newReader(strings.NewReader(start), delimiter)
	for len(rows) < sampledRows {
		values, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		filled := trim(values)
		if err == nil && filled > 0 && !isFence(values) { // a title may have any quotes
			line, _ := reader.FieldPos(len(values) - 1)
			rows = append(rows, sampledRow{values[:filled], line, int(reader.InputOffset())})
		}
	}
	return rows
}

// usualWidth is the number of values that most rows have, and how many have it.
func usualWidth(rows []sampledRow) (width, have int) {
	counts := map[int]int{}
	for _, row := range rows {
		n := len(row.values)
		counts[n]++
		if counts[n] > have || counts[n] == have && n > width {
			width = n
			have = counts[n]
		}
	}
	return width, have
}

// findHeader reads the start of a file. Its header is the first row with all the
// names. Without any names it is the first that is as wide as most.
func findHeader(start string, names []string) (header, error) {
	h := header{lineEnd: '\n'}
	switch {
	case strings.HasPrefix(start, "PK\x03\x04") || strings.Contains(start, "\x00"):
		return h, errors.New("it is not UTF-8 text: unpack it, or save it from the spreadsheet as CSV UTF-8")
	case !strings.Contains(start, "\n"):
		h.lineEnd = '\r'
		start = strings.ReplaceAll(start, "\r", "\n")
	}
	var rows []sampledRow
	var at int
	best := -1
	for _, delimiter := range ",;\t|" {
		candidate := sample(start, delimiter)
		if len(candidate) == 0 {
			continue
		}
		place, score := headerIn(candidate, names)
		if score > best {
			best = score
			rows = candidate
			at = place
			h.delimiter = delimiter
		}
	}
	if rows == nil {
		return h, errors.New("it is empty: it needs a header, and a row for each person")
	}
	h.sampledRow = rows[at]
	lacking := h.lacks(names)
	switch {
	case lacking != "":
		return h, fmt.Errorf("the request has {%s}, and the header (line %d) has no column of that name",
			lacking, h.line)
	case len(names) > 0:
	case h.isData():
		return h, fmt.Errorf("line %d is no header: the file must start with its columns' names, such as id,token",
			h.line)
	default:
		h.sampledRow = rows[pastTitles(rows, at)]
	}
	h.skip = slices.Index(h.values, h.first())
	h.names = h.values[h.skip:]
	return h, h.markNeeded(names)
}

// headerIn finds the likeliest header, and scores the delimiter by which the rows were read.
func headerIn(rows []sampledRow, names []string) (at, score int) {
	width, score := usualWidth(rows)
	if width < 2 {
		score = 0
	}
	named := slices.IndexFunc(rows, func(r sampledRow) bool { return r.lacks(names) == "" })
	if len(names) > 0 && named >= 0 {
		return named, score + sampledRows
	}
	at = slices.IndexFunc(rows, func(r sampledRow) bool { return len(r.values) >= width })
	// Only the true delimiter is in the header as well as in the rows.
	if score > 0 && len(names) == 0 && !rows[at].isData() {
		score += sampledRows
	}
	return at, score
}

// pastTitles passes over lines that are as wide as the header, as in a file of one
// column. The header is then the last line before the data, or the first after a gap.
func pastTitles(rows []sampledRow, at int) int {
	const mostTitles = 5
	data := slices.IndexFunc(rows, sampledRow.isData)
	isText := func(r sampledRow) bool { return !r.isData() }
	if data > at && data <= at+mostTitles && !slices.ContainsFunc(rows[data:], isText) {
		return data - 1
	}
	for i := min(len(rows)-2, at+mostTitles); i > at; i-- {
		if rows[i].line > rows[i-1].line+1 && rows[i+1].line == rows[i].line+1 &&
			strings.Contains(rows[at].first(), " ") {
			return i
		}
	}
	return at
}

// first is the first value that is not empty.
func (r sampledRow) first() string { return cmp.Or(r.values...) }

// isData is true of a row that starts with a number or a mail address.
func (r sampledRow) isData() bool {
	return !strings.ContainsFunc(r.first(), unicode.IsLetter) && r.first() != "#" || strings.Contains(r.first(), "@")
}

// lacks returns a name that the row does not have, if there is one.
func (r sampledRow) lacks(names []string) string {
	for _, name := range names {
		if !slices.ContainsFunc(r.values, func(column string) bool { return placeholder.Same(column, name) }) {
			return name
		}
	}
	return ""
}

func (h *header) markNeeded(names []string) error {
	h.needed = make([]bool, len(h.names))
	h.needed[0] = true
	for _, name := range slices.Concat(names, []string{"buyer", "item"}) {
		found := name == "buyer"
		for i, column := range h.names {
			if !placeholder.Same(column, name) || i == 0 && name == "buyer" {
				continue
			}
			if found {
				return fmt.Errorf("two columns would fill {%s}: rename column %d", name, h.skip+i+1)
			}
			found = true
			h.needed[i] = true
		}
	}
	return nil
}
