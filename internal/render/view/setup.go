package view

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// setup is what a reader of a page needs to judge the figures and repeat the run.
func (v *view) setup() []document.Block {
	return []document.Block{document.Command(v.Settings.Again), v.settings(), v.durability()}
}

// durability says of each server whether it has a write on disk before it replies.
func (v *view) durability() document.List {
	return v.remarks("Servers", v.measured, func(r *result) []string {
		return mapped(r.Servers, func(s results.Server) string {
			s.RTTMs = 0 // it differs a little between results, and the opening has the median
			durable := when(s.Durable != nil, " It "+cmp.Or(when(orZero(s.Durable), "syncs"), "does not sync")+" a write to disk before it replies"+inBrackets(s.Durability)+".")
			return "The " + s.Role + " is on " + describeServer([]results.Server{s}) + "." + durable
		})
	})
}

// settings lists those that are set, by their saved names, so that a new one shows by itself.
func (v *view) settings() (pairs document.Pairs) {
	swept := map[string]string{}
	for _, s := range v.names.Swept {
		swept[s.Field()] = strings.Join(display.Shortened(distinct(mapped(v.all, s.Value)), 24), ", ")
	}
	for field, value := range reflect.ValueOf(v.Settings).Fields() {
		saved, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if flag, isTime := strings.CutSuffix(saved, "_ms"); saved != "again" && !value.IsZero() {
			pairs = append(pairs, [2]string{strings.ReplaceAll(flag, "_", "-"), cmp.Or(swept[saved], spellSetting(value, isTime))})
		}
	}
	return append(pairs, [2]string{"leases granted", v.leases()})
}

func spellSetting(value reflect.Value, isTime bool) string {
	switch {
	case value.Kind() == reflect.Slice:
		var each []string
		for _, item := range value.Seq2() {
			each = append(each, spellSetting(item, isTime))
		}
		return strings.Join(each, ", ")
	case value.Kind() == reflect.Map:
		times, _ := value.Interface().(map[string]float64)
		return byServer(times)
	case value.CanFloat() && isTime:
		return display.ExactMs(value.Float())
	}
	return fmt.Sprint(value)
}

func host(h results.Host, started time.Time) document.Pairs {
	return document.Pairs{
		{"started", when(!started.IsZero(), started.UTC().Format("2 Jan 2006, 15:04 UTC"))},
		{"machine", display.Join(", ", h.Name, display.Join("/", h.OS, h.Arch), h.CPU, when(h.CPUs > 0, display.Count(h.CPUs, "CPU")))},
		{"lockbench", display.Join(", ", h.Lockbench, h.Go)},
	}
}
