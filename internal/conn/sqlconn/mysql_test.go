package sqlconn

import (
	"errors"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/lockbench/lockbench/internal/conn"
)

func TestOnlyTheSyntaxThatMySQL57LacksIsTakenForAnOldServer(t *testing.T) {
	for statement, old := range map[string]bool{
		"SELECT 1 FROM t FOR UPDATE NOWAIT": true, "SELECT 1 FROM t FOR UPDATE SKIP LOCKED": true,
		"SELECT 1 FORM t": false,
	} {
		if err := explainMySQL(statement, &mysql.MySQLError{Number: 1064}); errors.As(err, new(conn.NotAtHand)) != old {
			t.Errorf("%s: got %v", statement, err)
		}
	}
}
