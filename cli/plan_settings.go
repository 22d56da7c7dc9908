package cli

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/results"
)

func settingOf(settings []plan.Setting, key string) (plan.Setting, bool) {
	if i := slices.IndexFunc(settings, func(s plan.Setting) bool { return s.Key == key }); i >= 0 {
		return settings[i], true
	}
	return plan.Setting{}, false
}

// layer lets each layer's settings replace those of the layers before it.
func layer(layers ...[]plan.Setting) (settings []plan.Setting) {
	for _, s := range slices.Concat(layers...) {
		settings = slices.DeleteFunc(settings, func(earlier plan.Setting) bool { return earlier.Key == s.Key })
		if len(s.Values) > 0 {
			settings = append(settings, s)
		}
	}
	return settings
}

// fitDefaults takes out what is meant for sales, where a command has a flag of the
// same name with a narrower meaning.
func (r planReader) fitDefaults(defaults []plan.Setting, command string, all []plan.Setting) (fitted []plan.Setting) {
	search, _ := settingOf(all, "search")
	rushes := command == results.CommandCapacity && strings.EqualFold(strings.Join(search.Values, ""), campaign.SearchClients)
	_, sizes := settingOf(all, "target")
	usual, _ := commandOf(layer(defaults))
	checks := command == results.CommandCheck && usual != command
	for _, s := range defaults {
		switch {
		case (checks || rushes) && (s.Key == "duration" || s.Key == "warmup"), sizes && command == results.CommandCapacity && slices.Contains(foundByTarget, s.Key):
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
		if item = strings.TrimSpace(item); item != "" && !unwanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// apply sets flags as a command line would.
func apply(flags *pflag.FlagSet, settings []plan.Setting) error {
	for _, s := range settings {
		flag := flags.Lookup(s.Key)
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
	switch word = strings.ToLower(word); word {
	case "yes", "on":
		return "true"
	case "no", "off":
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
		if secrets.Variable(name, part); strings.Contains(part, "://") {
			if address, err := url.Parse(part); err == nil {
				secrets.Variable(name, address.Host)
			}
		}
	}
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

func learnEveryVariable(file []byte) {
	for _, match := range variable.FindAllSubmatch(file, -1) {
		learnVariable(string(match[1]))
	}
}

// commandLine is built from the settings as they were written, so no variable's value can be in it.
func commandLine(command string, flags *pflag.FlagSet, settings []plan.Setting) string {
	words := []string{"lockbench"}
	if command != results.CommandRun {
		words = append(words, command)
	}
	for _, s := range settings {
		words = append(words, shownFlag(flags.Lookup(s.Key), s)...)
	}
	return strings.Join(words, " ")
}

// shownFlag shows what the file says, but for passwords. An override may come from a
// shell's variable, and is shown as in a saved run.
func shownFlag(flag *pflag.Flag, s plan.Setting) (words []string) {
	for _, value := range occurrences(flag, s) {
		var passwords secret.Set
		passwords.Passwords(value)
		on, notPlain := strconv.ParseBool(truth(value))
		switch value = passwords.Text(value); {
		case flag.Value.Type() == "bool" && notPlain != nil:
			words = append(words, "--"+s.Key+"="+plan.ShellWord(value))
		case flag.Value.Type() == "bool" && on:
			words = append(words, "--"+s.Key)
		case flag.Value.Type() == "bool":
			words = append(words, "--"+s.Key+"=false")
		case s.Line == 0:
			words = append(words, "--"+s.Key, shellescape.Quote(publicValue(s.Key, value)))
		default:
			words = append(words, "--"+s.Key, plan.ShellWord(value))
		}
	}
	return words
}
