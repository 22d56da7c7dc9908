package protocol

import (
	"regexp"
	"strings"
)

// Each pattern matches the pieces of a statement that need a decision: comments, quoted
// text, words and numbers. Quoted text that is not closed runs to the end.
const (
	sqlWord    = `[\pL_][\pL\pN_$]*|\$?\.?\d[\w.]*`
	sqlComment = `(?s:/\*.*?(?:\*/|$))|`
)

var (
	mysqlPiece = regexp.MustCompile(sqlComment + `(?:--\s|#).*|(?s:\w*'(?:[^'\\]|\\.?|'')*'?|"(?:[^"\\]|\\.?|"")*"?)|` + "`[^`]*`|" + sqlWord)
	pgPiece    = regexp.MustCompile(sqlComment + `--.*|(?s:[eE]'(?:[^'\\]|\\.?|'')*'?)|\w*'(?:[^']|'')*'?|"[^"]*"|\$(?:[\pL_]\w*)?\$|` + sqlWord)

	valueList = regexp.MustCompile(`\?(?: ?, ?\?)+`)
	rowList   = regexp.MustCompile(`\(\?\)(?: ?, ?\(\?\))+`)
	// Libraries make up the names of savepoints and cursors.
	madeUpName = regexp.MustCompile(`(?i)^((?:RELEASE |ROLLBACK TO )?SAVEPOINT|ROLLBACK TO|RELEASE|DECLARE|CLOSE|DEALLOCATE|FETCH .*(?:FROM|IN)) \S+`)
	sqlVerb    = regexp.MustCompile(`[A-Za-z]+`)
	sqlTable   = regexp.MustCompile(`(?i)(?:^UPDATE|\bFROM|\bINTO|^CALL) (?:\w+\.)?(\w+)`)
	sqlCall    = regexp.MustCompile(`(?i)^(?:SELECT|DO) (\w+)\(`)
)

// describeSQL takes the values out of a statement. In MySQL, double quotes enclose a value.
func describeSQL(text string, piece *regexp.Regexp) Statement {
	var shape strings.Builder
	for at := piece.FindStringIndex(text); at != nil; at = piece.FindStringIndex(text) {
		found := text[at[0]:at[1]]
		shape.WriteString(text[:at[0]])
		text = text[at[1]:]
		switch first := found[0]; {
		case first == '/' || first == '-' || first == '#':
			found = " "
		case first == '`' || first == '"' && piece == pgPiece:
			found = found[1 : len(found)-1]
		case first == '$' && strings.HasSuffix(found, "$"):
			_, text, _ = strings.Cut(text, found)
			found = "?"
		case strings.ContainsAny(found, `'"`) || strings.IndexByte("$.0123456789", first) >= 0:
			found = "?"
		}
		shape.WriteString(found)
	}
	text = strings.Trim(strings.Join(strings.Fields(strings.ToValidUTF8(shape.String()+text, "?")), " "), "; ")
	text = rowList.ReplaceAllString(valueList.ReplaceAllString(text, "?"), "(?)")
	s := Statement{Shape: madeUpName.ReplaceAllString(text, "$1 ?"), Verb: strings.ToUpper(sqlVerb.FindString(text))}
	for _, object := range []*regexp.Regexp{sqlCall, sqlTable} {
		if match := object.FindStringSubmatch(s.Shape); match != nil {
			s.Object = match[1]
		}
	}
	return s
}

// isPing recognises the statements with which pools test a connection.
func (s Statement) isPing() bool {
	return s.Shape == "" || strings.EqualFold(s.Shape, "SELECT ?")
}
