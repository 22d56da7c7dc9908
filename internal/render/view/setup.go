package view

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

func (v *view) again() document.Command { return document.Command{Line: v.Settings.Again} }

// durability says of each server whether it has a write on disk before it replies.
func (v *view) durability() document.List {
	return v.remarks("Servers", v.measured, func(r *result) []string {
		return mapped(r.Servers, func(s results.Server) string {
			s.RTTMs = 0 // it differs a little between results, and the opening has the median
			syncs := " It " + either(orZero(s.Durable), "syncs", "does not sync") + " a write to disk before it replies"
			return either(r.Service, "The service uses ", "The "+s.Role+" is on ") +
				describeServer([]results.Server{s}) + "." + when(s.Durable != nil, syncs+inBrackets(s.Durability)+".")
		})
	})
}

// settings lists those that are set and apply, by their saved names, so that a new one shows by itself.
func (v *view) settings() (pairs document.Pairs) {
	for field, value := range reflect.ValueOf(v.Settings).Fields() {
		saved, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		flag, isTime := strings.CutSuffix(strings.ReplaceAll(saved, "_", "-"), "-ms")
		text := strings.Trim(strings.TrimPrefix(fmt.Sprint(value), "map"), "[]") + when(isTime, " ms")
		for _, s := range v.names.Swept {
			if s.Field() == saved {
				text = listed(distinct(mapped(v.all, s.Value)), 24)
			}
		}
		use := setting.Named(flag).Use
		onlyForLocks := use != 0 && use&setting.Service == 0
		if saved != "again" && !value.IsZero() && !(v.service && onlyForLocks) {
			pairs = append(pairs, [2]string{flag, text})
		}
	}
	return append(pairs, [2]string{"leases granted", v.leases()})
}

func host(run *results.Run) document.Pairs {
	h := run.Host
	cpus := when(h.CPUs > 0, display.Count(h.CPUs, "CPU"))
	return document.Pairs{
		{"started", when(!run.Started.IsZero(), run.Started.UTC().Format("2 Jan 2006, 15:04 UTC"))},
		{"machine", display.Join(", ", h.Name, display.Join("/", h.OS, h.Arch), h.CPU, cpus)},
		{"lockbench", display.Join(", ", h.Lockbench, h.Go)},
	}
}
