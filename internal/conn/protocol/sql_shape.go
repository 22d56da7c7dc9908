package protocol

import (
	"regexp"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Each pattern matches the pieces of a statement that need a decision: comments, quoted
// text, words and numbers. Quoted text that is not closed runs to the end.
//
// DataDog's go-sqllexer would not do. It shows what is in a nested comment or in one that
// touches a word, and it stops at a NUL in a value, which can hide a FOR UPDATE.
const sqlWord = `[\pL_][\pL\pN_$]*|\$?\.?\d[\w.]*`

var (
	mysqlPiece = regexp.MustCompile(`(?s:/\*.*?(?:\*/|$))|(?:--\s|#).*|` +
		`(?s:\w*'(?:[^'\\]|\\.?|'')*'?|"(?:[^"\\]|\\.?|"")*"?)|` + "`[^`]*`|" + sqlWord)
	pgPiece = regexp.MustCompile(`/\*|--.*|` +
		`(?s:[eE]'(?:[^'\\]|\\.?|'')*'?)|\w*'(?:[^']|'')*'?|"[^"]*"|\$(?:[\pL_]\w*)?\$|` + sqlWord)
	commentMark = regexp.MustCompile(`/\*|\*/|$`)

	valueList = regexp.MustCompile(`\?(?: ?, ?\?)+`)
	rowList   = regexp.MustCompile(`\(\?\)(?: ?, ?\(\?\))+`)
	// Libraries make up the names of savepoints and cursors.
	madeUpName = regexp.MustCompile(`(?i)^((?:RELEASE |ROLLBACK TO )?SAVEPOINT|ROLLBACK TO|RELEASE|` +
		`DECLARE|CLOSE|DEALLOCATE|FETCH .*(?:FROM|IN)) [^\s;]+`)
	// sqlVerb passes over what opens a transaction in a request of several statements.
	sqlVerb  = regexp.MustCompile(`(?i)^(?:(?:BEGIN|START|SET)[^;]*;)*\W*([a-z]*)`)
	sqlTable = regexp.MustCompile(`(?i)(?:(?:^|[;(] ?|BEGIN |THEN )UPDATE|\bFROM|\bINTO|^CALL) (?:\w+\.)?([\pL\w]+)`)
	sqlCall  = regexp.MustCompile(`(?i)^(?:SELECT|DO) (\w+)\(`)
)

// described spares an ORM's long statements from being read again each time, which would delay them.
var described, _ = lru.New[[2]string, Statement](1024)

// describeSQL takes the values out of a statement. In MySQL, double quotes enclose a value.
func describeSQL(text string, piece *regexp.Regexp) Statement {
	key := [2]string{text, piece.String()}
	if s, known := described.Get(key); known {
		return s
	}
	shape := strings.Join(strings.Fields(strings.ToValidUTF8(withoutValues(text, piece), "?")), " ")
	shape = rowList.ReplaceAllString(valueList.ReplaceAllString(strings.Trim(shape, "; "), "?"), "(?)")
	s := Statement{
		Shape: madeUpName.ReplaceAllString(shape, "$1 ?"),
		Verb:  strings.ToUpper(sqlVerb.FindStringSubmatch(shape)[1]),
	}
	for _, object := range []*regexp.Regexp{sqlCall, sqlTable} {
		if match := object.FindStringSubmatch(s.Shape); match != nil {
			s.Object = match[1]
		}
	}
	s = s.with([]byte(text + ";")) // never the digest of nothing
	described.Add(key, s)
	return s
}

func withoutValues(text string, piece *regexp.Regexp) string {
	var shape strings.Builder
	for at := piece.FindStringIndex(text); at != nil; at = piece.FindStringIndex(text) {
		found := text[at[0]:at[1]]
		shape.WriteString(text[:at[0]])
		text = text[at[1]:]
		first := found[0]
		switch {
		case strings.HasPrefix(found, "/*!"), strings.HasPrefix(found, "/*M!"):
			found = " hidden() " // MySQL runs such a comment
		case found == "/*":
			found, text = " ", afterComment(text)
		case first == '/' || first == '-' || first == '#':
			found = " "
		case first == '`' || first == '"' && piece == pgPiece:
			found = found[1 : len(found)-1]
		case first == '$' && strings.HasSuffix(found, "$"):
			var quoted string
			quoted, text, _ = strings.Cut(text, found)
			found = "?"
			if strings.EqualFold(strings.TrimSpace(shape.String()), "DO") {
				found = "$$ " + withoutValues(quoted, piece) + " $$"
			}
		case strings.ContainsAny(found, `'"`) || strings.IndexByte("$.0123456789", first) >= 0:
			found = "?"
		}
		shape.WriteString(found)
	}
	return shape.String() + text
}

// afterComment is given what follows a comment's start. PostgreSQL's comments nest.
func afterComment(text string) string {
	for depth := 1; depth > 0; depth-- {
		at := commentMark.FindStringIndex(text)
		if text[at[0]:at[1]] == "/*" {
			depth += 2
		}
		text = text[at[1]:]
	}
	return text
}

// orUnknown stands in for a statement that was prepared unseen, as by SQL's own PREPARE.
func (s Statement) orUnknown() Statement {
	if s.Digest == 0 {
		return Statement{Verb: "EXECUTE", Shape: "EXECUTE ?"}
	}
	return s
}

// isPing recognises the statements with which pools test a connection.
func (s Statement) isPing() bool {
	return s.Shape == "" || strings.EqualFold(s.Shape, "SELECT ?")
}
