package diff

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/jsonfield"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/results"
)

// settingChanges lists what makes two runs different experiments. Every setting that is not
// incidental must match, so one that is added later is compared from the start.
func settingChanges(before, after *results.Run) []string {
	var changes []string
	note := func(name string, a, b any) {
		was := spellSetting(a)
		is := spellSetting(b)
		if was != is {
			changes = append(changes, name+" was "+was+", is "+is)
		}
	}
	note("command", before.Command, after.Command)
	compared := []string{"again"}
	swept := label.For(before.Results, after.Results).Swept
	for _, s := range setting.All {
		// Only the results have a sweep whole, unless the settings keep a list of it.
		saved := jsonfield.Find(&before.Settings, s.SettingsField())
		inResults := s.Label != "" && len(before.Results) > 0 && len(after.Results) > 0 &&
			(!saved.IsValid() || saved.Kind() != reflect.Slice && slices.Contains(swept, label.Named(s.Flag)))
		if inResults {
			a, b := valuesOf(s, before), valuesOf(s, after)
			if a != nil && b != nil {
				note(s.Field(), a, b)
			}
		}
		if inResults || s.Incidental {
			compared = append(compared, s.SettingsField())
		}
	}
	for field, was := range reflect.ValueOf(before.Settings).Fields() {
		name := jsonfield.Name(field)
		if !slices.Contains(compared, name) {
			note(name, was.Interface(), jsonfield.Find(after.Settings, name).Interface())
		}
	}
	if before.Command == results.CommandCapacity { // there the requirement defines the answer
		note("require", requirement(before), requirement(after))
	}
	return changes
}

func requirement(run *results.Run) string {
	return strings.ToLower(strings.ReplaceAll(run.Settings.Require, " ", ""))
}

func valuesOf(s *setting.Setting, run *results.Run) (values []float64) {
	for i := range run.Results {
		value := label.Named(s.Flag).Of(&run.Results[i])
		if s.Applies(value) {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func spellSetting(value any) string {
	switch list := value.(type) {
	case []int:
		value = slices.Sorted(slices.Values(list))
	case []float64:
		value = slices.Sorted(slices.Values(list))
	case map[string]float64:
		value = strings.TrimPrefix(fmt.Sprint(list), "map")
	}
	return cmp.Or(strings.ReplaceAll(strings.Trim(fmt.Sprint(value), "[]"), " ", ","), "unset")
}

// surroundings lists changes that may explain a difference, or be the very thing
// under test, such as a new server version.
func surroundings(before, after *results.Run) (changes []string) {
	note := func(what, was, is string) {
		if was != is {
			changes = append(changes, fmt.Sprintf("%s changed from %q to %q.", what, was, is))
		}
	}
	note("The machine", describeMachine(before.Host), describeMachine(after.Host))
	note("The lockbench version", before.Host.Lockbench, after.Host.Lockbench)
	note("The servers", describeServers(before), describeServers(after))
	return changes
}

func describeMachine(h results.Host) string {
	return fmt.Sprintf("%s/%s, %d CPUs, %s", h.OS, h.Arch, h.CPUs, h.CPU)
}

func describeServers(run *results.Run) string {
	var servers []string
	for _, r := range run.Results {
		for _, s := range r.Servers {
			servers = append(servers, s.Product+" "+s.Version+" "+s.Origin)
		}
	}
	slices.Sort(servers)
	return strings.Join(slices.Compact(servers), ", ")
}
