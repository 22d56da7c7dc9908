package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/results"
)

// flagSettings are those of a plan, or of its command line.
type flagSettings []plan.Setting

// find gives the zero Setting for a key that is not there.
func (all flagSettings) find(key string) plan.Setting {
	for _, s := range all {
		if s.Key == key {
			return s
		}
	}
	return plan.Setting{}
}

// has tells whether any of the keys has a value.
func (all flagSettings) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return all.find(key).Values != nil })
}

func (all flagSettings) without(unwanted func(key string) bool) flagSettings {
	return slices.DeleteFunc(slices.Clone(all), func(s plan.Setting) bool { return unwanted(s.Key) })
}

// blamedBy finds the setting of the flag with which a message about the flags starts.
func (all flagSettings) blamedBy(err error) plan.Setting {
	word, _, _ := strings.Cut(fmt.Sprint(err), " ")
	flag, isFlag := strings.CutPrefix(strings.TrimSuffix(word, ":"), "--")
	if !isFlag {
		return plan.Setting{}
	}
	return all.find(flag)
}

// layer lets each layer's settings replace those of the layers before it.
func layer(layers ...[]plan.Setting) (settings flagSettings) {
	for _, s := range slices.Concat(layers...) {
		settings = settings.without(func(key string) bool { return key == s.Key })
		if len(s.Values) > 0 {
			settings = append(settings, s)
		}
	}
	return settings
}

// isBound tells a term of --require that bounds a figure from one that names a verdict.
func isBound(term string) bool { return strings.ContainsAny(term, "<=>") }

// fitShared takes out what is meant for sales, where a command has a flag of the
// same name with a narrower meaning.
func (e experiment) fitShared(defaults, all flagSettings) (fitted flagSettings) {
	searches := e.Command == results.CommandCapacity
	rushes := searches && strings.EqualFold(cmp.Or(all.find("search").Values...), campaign.SearchClients)
	sizes := searches && all.has("target")
	usual, _ := commandOf(defaults)
	checks := e.Command == results.CommandCheck && usual != e.Command
	for _, s := range defaults {
		switch {
		case (checks || rushes) && (s.Key == "duration" || s.Key == "warmup"),
			sizes && slices.Contains(foundByTarget, s.Key):
			continue
		case checks && s.Key == "require":
			s.Values = slices.DeleteFunc(setting.Items(s.Values...), isBound)
		case checks && s.Key == "strategy":
			locks := slices.DeleteFunc(setting.Items(s.Values...), func(name string) bool {
				entry, found := e.known.Find(strings.ToLower(name))
				return found && !entry.HasLocker()
			})
			if len(locks) > 0 { // or else it would check the usual ones, which nobody asked for
				s.Values = locks
			}
		}
		fitted = append(fitted, s)
	}
	return fitted
}

func (f *commandFlags) lacks(flag string) bool { return f.set.Lookup(flag) == nil }

// apply sets flags as a command line would.
func (f *commandFlags) apply(settings flagSettings) {
	for _, s := range settings {
		t := setting.Named(s.Key).Type
		takesOne := t.Form == setting.Switch || t.Form == setting.Single && t.Syntax != setting.Address
		f.refuseOn(s.Line, s.Listed && takesOne,
			"%s takes one value, not a list; put text that starts with [ in quotes", s.Key)
		var err error
		if s.Flow != nil {
			f.inlineFlow, err = flowReader.Read(s.Flow)
			f.fail(err)
		}
		for _, value := range occurrences(s) {
			if s.Line > 0 {
				value, err = plan.Expand(value, t.Syntax, environmentFor(s.Key))
				f.refuseOn(s.Line, err != nil, "%s: %w", s.Key, err)
			}
			learnFlag(s.Key, value)
			if t.Form == setting.Switch {
				value = truth(value)
			}
			err = f.set.Set(s.Key, value) // only a switch parses its value here
			f.refuseOn(s.Line, err != nil, "%s takes true or false", s.Key)
		}
	}
}

// refuseOn notes a mistake on a line of the plan, if there is one.
func (f *commandFlags) refuseOn(line int, mistaken bool, format string, args ...any) {
	if mistaken {
		f.fail(plan.Errorf(line, format, args...))
	}
}

// occurrences has a value for each time that the flag would be given.
func occurrences(s plan.Setting) []string {
	switch {
	case s.Key == "out" && !s.Listed && s.Line > 0:
		return setting.Items(s.Values...)
	case setting.Named(s.Key).Type.Form == setting.Repeated:
		return s.Values
	}
	return []string{strings.Join(s.Values, ",")}
}

func truth(word string) string {
	switch strings.ToLower(word) {
	case "true", "yes", "on":
		return "true"
	case "false", "no", "off":
		return "false"
	}
	return word
}

// environmentFor learns as secrets the variables that a flag reads, unless it takes a
// figure or a name, which the report is about.
func environmentFor(flag string) plan.Lookup {
	return func(name string) (string, bool) {
		if syntaxOf(flag) != setting.Plain {
			learnVariable(name)
		}
		return os.LookupEnv(name)
	}
}

// learnVariable also learns the parts that an error or a report would name on their own.
func learnVariable(name string) {
	value := os.Getenv(name)
	secrets.Variable(name, value)
	for _, part := range strings.FieldsFunc(value, func(r rune) bool { return r == ' ' || r == ',' }) {
		secrets.Variable(name, part)
		if address, err := url.Parse(part); err == nil {
			secrets.Variable(name, address.Host)
		}
	}
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)
