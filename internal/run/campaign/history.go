package campaign

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/run/coordinator"
)

// runWithHistory writes a trial's events to a file of its own, named by the order in which the trials began.
func (c *Campaign) runWithHistory(ctx context.Context, t coordinator.Trial) (coordinator.Report, error) {
	name := t.Namespace[len(c.name)+1:] + "-" + url.PathEscape(t.Entry.Name)
	if t.Fault != nil {
		name += "-" + t.Fault.Name
	}
	file, err := os.Create(filepath.Join(c.History, name+".csv"))
	if err != nil {
		return coordinator.Report{}, fmt.Errorf("--history: %w", err)
	}
	rows := bufio.NewWriter(file) // Flush has the first failure
	fmt.Fprintln(rows, "at_ns,worker,buyer,item,step,value")
	t.History = func(e audit.Event) {
		fmt.Fprintf(rows, "%d,%d,%d,%d,%s,%d\n", e.At, e.Worker+1, e.Buyer, e.Item, e.StepName(), e.Value)
	}
	report, err := coordinator.Run(ctx, t)
	return report, cmp.Or(err, rows.Flush(), file.Close())
}
