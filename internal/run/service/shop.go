// Package service tests the user's own service: what lockbench runs around it, how
// it is struck, and how it is counted.
package service

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/buyers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// A Shop is the user's own service, with the commands that start it and look
// inside it. Its trials run one after another.
type Shop struct {
	httpshop.Config
	// Command, if set, starts one of Copies instances.
	Command []string
	Copies  int
	// Setup, if set, readies the servers before any instance starts.
	Setup []string

	Before, CountOrders, ListOrders, CountPending []string
	// CountStock has a command for each place that keeps the stock.
	CountStock [][]string
	Settle     time.Duration
	// Restores means that each sale puts the servers' data back as it found them.
	Restores bool
	// Remote means that the workers share no files with this process.
	Remote bool

	buyers       *buyers.File
	folder       string
	removeFolder func()
	stubs        *stubs
	// firstStart is what the first sale counted before it began, and unrestored why the last was not undone.
	firstStart string
	unrestored error
	// wasIdle means that a reset has left no work pending.
	wasIdle bool
	// kept are the instances of the last trial, which are warm.
	kept *cluster
	// setUpOn has the servers on which Setup last ran, and is nil until it has.
	setUpOn map[strategies.Server]*servers.Service
}

// Entry is the catalog's entry for the service. Its count is a [Site]'s.
func (s *Shop) Entry() catalog.Entry {
	entry := catalog.Service()
	entry.Name = cmp.Or(s.Variant, entry.Name)
	return entry
}

// Starts tells whether lockbench starts the instances.
func (s *Shop) Starts() bool { return s.Command != nil }

// Counted tells whether any command looks inside the service.
func (s *Shop) Counted() bool {
	return s.CountOrders != nil || s.ListOrders != nil || s.CountStock != nil
}

// SetsStock tells whether --before takes the stock from lockbench.
func (s *Shop) SetsStock() bool { return hasPlace("stock", s.Before) }

// Instances is the number of the service's instances.
func (s *Shop) Instances() int {
	if s.Starts() {
		return s.Copies
	}
	return len(s.URLs)
}

func hasPlace(name string, texts []string) bool {
	return slices.Contains(placeholder.Names(texts...), name)
}

// anyPort stands for a port that is not known yet.
const anyPort = "65534"

// Check reports the first mistake, by its flag.
func (s *Shop) Check() error {
	hasPort := hasPlace("port", s.URLs)
	switch {
	case !s.Starts() && hasPort && s.buyers == nil:
		return errors.New("--url has {port}, which only --service fills in: give the port's number")
	case hasPlace("port", s.Setup):
		return errors.New("--setup runs before any instance starts, so it has no {port}: " +
			"use --before for a request to the service")
	case !s.Starts():
	case !hasPlace("port", s.Command):
		return errors.New("--service must tell each instance its {port}, " +
			"as in --server.port={port} or env PORT={port} COMMAND")
	case len(s.URLs) > 1 || !hasPort:
		return errors.New("with --service give one --url, with {port} for each instance's port, " +
			"as in http://127.0.0.1:{port}/buy")
	}
	config := s.Config
	config.URLs = nil
	for _, raw := range s.URLs {
		filled := placeholder.Replace(raw, func(name string) (string, bool) { return anyPort, s.fills(name) })
		config.URLs = append(config.URLs, filled)
	}
	return config.Check()
}

func (s *Shop) requestTexts() []string { return slices.Concat(s.URLs, s.Texts()) }

// LoadBuyers reads the file of --buyers.
func (s *Shop) LoadBuyers(path string) error {
	columns := slices.DeleteFunc(placeholder.Names(s.URLs...), func(name string) bool {
		return s.fills(name) || placeholder.Same(name, "buyer") || name == "item"
	})
	table, err := s.file(tableFile)
	if err != nil {
		return err
	}
	s.buyers, err = buyers.Load(path, table, append(columns, s.NeededColumns()...))
	if err != nil {
		return cmp.Or(s.mistakeInFlow(path, table), fmt.Errorf("%s: %w", path, err))
	}
	s.Columns = s.buyers.Columns
	return nil
}

// mistakeInFlow gives the line of a {name} that is no column, since that may be a misspelt capture.
func (s *Shop) mistakeInFlow(path, table string) error {
	if s.Flow == nil {
		return nil
	}
	s.buyers, _ = buyers.Load(path, table, nil)
	if s.buyers == nil {
		return nil
	}
	s.Columns = s.buyers.Columns
	return s.Check()
}

// AtMostPeople lowers a number of people to the rows of --buyers.
func (s *Shop) AtMostPeople(people int) int {
	return min(people, cmp.Or(int(s.People()), people))
}

// CheckRows refuses a sale that is known to need more people than --buyers has.
func (s *Shop) CheckRows(sale wire.Sale) error {
	people := int64((sale.Clients + sale.Clicks - 1) / sale.Clicks)
	if sale.Rate > 0 {
		people = int64(math.Round(sale.Rate*sale.Warmup.Seconds()) + math.Round(sale.Rate*sale.Duration.Seconds()))
	}
	if s.buyers != nil && people > s.People() {
		return fmt.Errorf("--buyers has %d rows, and this sale needs %d, one for each person: "+
			"add rows, or lower the load", s.People(), people)
	}
	return nil
}

// The files that workers share.
const (
	tableFile = "buyers"
	boardFile = "board"
)

func (s *Shop) file(name string) (path string, err error) {
	if s.folder == "" {
		s.folder, s.removeFolder, err = process.TempDir()
	}
	return filepath.Join(s.folder, name), err
}

// Close ends what is left of the run. It may be called again, and on nil.
func (s *Shop) Close() {
	if s == nil {
		return
	}
	s.stopInstances()
	if s.stubs != nil {
		s.stubs.close()
		s.stubs = nil
	}
	if s.buyers != nil {
		_ = s.buyers.Close()
	}
	if s.folder != "" {
		s.removeFolder()
		s.folder = ""
	}
}

func (s *Shop) stopInstances() {
	if s.kept != nil {
		s.kept.stop()
		s.kept = nil
	}
}

// private takes the buyers' values out of what the user's programs printed.
func (s *Shop) private(printed string) string {
	if s.Flow != nil {
		printed = sessionLike.ReplaceAllStringFunc(printed, hideIfMixed)
	}
	return s.Private(printed)
}

// sessionLike may be a cookie or a captured value in a log. Only the workers know which they are.
var sessionLike = regexp.MustCompile(`[\w+-]{8,}=*`)

func hideIfMixed(word string) string {
	if strings.ContainsAny(word, "0123456789") && strings.ContainsFunc(word, unicode.IsLetter) {
		return "***"
	}
	return word
}

// Resize makes the next trials use so many instances: as many of --service, or the first
// ones of --url. undo goes back to those of the command line.
func (s *Shop) Resize(instances int) (undo func()) {
	copies, urls := s.Copies, s.URLs
	s.Copies = instances
	if !s.Starts() {
		s.URLs = urls[:instances]
	}
	return func() { s.Copies, s.URLs = copies, urls }
}

// CPU is the processor time that the running instances of --service have used. It is
// zero where that cannot be seen.
func (s *Shop) CPU() (used time.Duration) {
	if s.kept == nil {
		return 0
	}
	for _, in := range s.kept.instances {
		if child := in.Running(); child != nil {
			used += child.CPU()
		}
	}
	return used
}
