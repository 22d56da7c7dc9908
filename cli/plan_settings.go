package cli

import (
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/internal/sys/secret"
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

// fitDefaults takes out what is meant for sales, where a command has a flag of the
// same name with a narrower meaning.
func (r planReader) fitDefaults(defaults flagSettings, command string, all flagSettings) (fitted flagSettings) {
	searches := command == results.CommandCapacity
	rushes := searches && strings.EqualFold(strings.Join(all.find("search").Values, ""), campaign.SearchClients)
	sizes := searches && all.find("target").Values != nil
	usual, _ := commandOf(defaults)
	checks := command == results.CommandCheck && usual != command
	for _, s := range defaults {
		switch {
		case (checks || rushes) && (s.Key == "duration" || s.Key == "warmup"),
			sizes && slices.Contains(foundByTarget, s.Key):
			continue
		case checks && s.Key == "require":
			s.Values = without(s.Values, func(term string) bool { return strings.ContainsAny(term, "<=>") })
		case checks && s.Key == "strategy":
			locks := without(s.Values, func(name string) bool {
				entry, found := r.known.Find(strings.ToLower(name))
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

func without(list []string, unwanted func(string) bool) (kept []string) {
	for item := range strings.SplitSeq(strings.Join(list, ","), ",") {
		item = strings.TrimSpace(item)
		if item != "" && !unwanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// apply sets flags as a command line would, and leaves out the settings that are none of them.
func apply(flags *pflag.FlagSet, settings []plan.Setting) error {
	for _, s := range settings {
		flag := flags.Lookup(s.Key)
		if flag == nil {
			continue
		}
		t := setting.Named(s.Key).Type
		if s.Listed && (t.Form == setting.Switch || t.Form == setting.Single && t.Syntax != setting.Address) {
			return plan.Errorf(s.Line, "%s takes one value, not a list; put text that starts with [ in quotes", s.Key)
		}
		if s.Flow != nil {
			flow, err := flowReader().Read(s.Flow)
			if err != nil {
				return err
			}
			flag.Value = inlineFlow{flag.Value, flow}
		}
		for _, value := range occurrences(flag, s) {
			if s.Line > 0 {
				var err error
				if value, err = plan.Expand(value, syntaxOf(s.Key), environmentFor(s.Key)); err != nil {
					return plan.Errorf(s.Line, "%s: %w", s.Key, err)
				}
			}
			learnFlag(s.Key, value)
			if flag.Value.Type() == "bool" {
				value = truth(value)
			}
			if flags.Set(s.Key, value) != nil { // only a switch parses its value here
				return plan.Errorf(s.Line, "%s takes true or false", s.Key)
			}
		}
	}
	return nil
}

// occurrences has a value for each time that the flag would be given.
func occurrences(flag *pflag.Flag, s plan.Setting) []string {
	if s.Key == "out" && !s.Listed && s.Line > 0 {
		return without(s.Values, func(string) bool { return false })
	}
	if _, repeatable := flag.Value.(pflag.SliceValue); repeatable {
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

// commandLine is built from the settings as they were written, so no variable's value can be in it.
func commandLine(words []string, flags *pflag.FlagSet, settings []plan.Setting) string {
	for _, s := range settings {
		if flag := flags.Lookup(s.Key); flag != nil {
			words = append(words, shownFlag(flag, s)...)
		}
	}
	return strings.Join(words, " ")
}

// shownFlag shows what the file says, but for passwords. An override may come from a
// shell's variable, and is shown as in a saved run.
func shownFlag(flag *pflag.Flag, s plan.Setting) (words []string) {
	for _, value := range occurrences(flag, s) {
		var passwords secret.Set
		passwords.Passwords(value)
		value = passwords.Text(value)
		isSwitch := flag.Value.Type() == "bool"
		switch {
		case isSwitch && truth(value) == "true":
			words = append(words, "--"+s.Key)
		case isSwitch:
			words = append(words, "--"+s.Key+"="+plan.ShellWord(truth(value)))
		case s.Line == 0:
			words = append(words, "--"+s.Key, shellescape.Quote(publicValue(s.Key, value)))
		default:
			words = append(words, "--"+s.Key, plan.ShellWord(value))
		}
	}
	return words
}
