package campaign

import (
	"encoding/csv"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/run/coordinator"
)

// saveHistory has a trial write its events to a file of its own, named by the
// order in which the trials began.
func (c *Campaign) saveHistory(t *coordinator.Trial) (finish func() error, _ error) {
	name := t.Namespace[len(c.name)+1:] + "-" + url.PathEscape(t.Entry.Name)
	if t.Fault != nil {
		name += "-" + t.Fault.Name
	}
	file, err := os.Create(filepath.Join(c.History, name+".csv"))
	if err != nil {
		return nil, fmt.Errorf("--history: %w", err)
	}
	rows := csv.NewWriter(file)
	_ = rows.Write([]string{"at_ns", "worker", "buyer", "item", "step", "value"}) // Error has the first failure
	t.History = func(e audit.Event) {
		number := func(n int64) string { return strconv.FormatInt(n, 10) }
		_ = rows.Write([]string{number(e.At), number(int64(e.Worker) + 1), number(int64(e.Buyer)), number(int64(e.Item)), e.StepName(), number(e.Value)})
	}
	return func() error {
		rows.Flush()
		return errors.Join(rows.Error(), file.Close())
	}, nil
}
