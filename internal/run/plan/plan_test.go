package plan

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

func TestAVariableStaysTextWhereItLands(t *testing.T) {
	environment := map[string]string{"PW": `a b/"@&`, "ENCODED": "a%2Fb\n", "HOST": "db:1", "RUN": "python3 a.py"}
	lookup := func(name string) (string, bool) { value, set := environment[name]; return value, set }
	for _, c := range []struct {
		syntax         setting.Syntax
		template, want string
	}{
		{setting.Plain, "X: ${PW} $HOME $${PW}", `X: a b/"@& $HOME ${PW}`},
		{setting.Address, "redis://u:${PW}@${HOST}/0", "redis://u:a%20b%2F%22%40%26@db:1/0"},
		{setting.Address, "redis://:${ENCODED}@db", "redis://:a%2Fb@db"},
		{setting.Address, "http://${HOST}/buy?to=a@b&key=${PW}", "http://db:1/buy?to=a@b&key=a%20b%2F%22%40%26"},
		{setting.Address, "u:${PW}@tcp(db)/x", `u:a b/"@&@tcp(db)/x`},
		{setting.Body, `{"a\"": "${PW}"}`, `{"a\"": "a b/\"@\u0026"}`},
		{setting.Body, "user={buyer}&key=${PW}", "user={buyer}&key=a%20b%2F%22%40%26"},
		{setting.NamedCommand, "x:mysql=${RUN} --pw ${PW}", `x:mysql=python3 a.py --pw 'a b/"@&'`},
	} {
		if got, err := Expand(c.template, c.syntax, lookup); got != c.want {
			t.Errorf("%s gave %s, %v; want %s", c.template, got, err, c.want)
		}
	}
}

func TestTheSuggestedBlockCanBePasted(t *testing.T) {
	block := ExpectBlock(gate.Cells{
		{Strategy: "null", Under: "slow", Decision: gate.Passed, Expected: "unsafe", Found: "unsafe"},
		{Strategy: "null", Under: "crash", Decision: gate.Passed, Found: "safe"},
		{Strategy: "null", Under: "pause", Decision: gate.Missed, Found: "unsafe"},
		{Strategy: "null", Under: "restart", Decision: gate.Missed, Found: "skipped"},
		{Strategy: "lua", Decision: gate.Missed, Expected: "unsafe", Found: "safe"},
	})
	p, err := Parse([]byte("experiments:\n  - name: a\n" + block))
	const want = "[{{null slow unsafe} 5} {{null pause unsafe} 6} {{lua  safe} 8}]"
	if err != nil || fmt.Sprint(p.Experiments[0].Expect) != want {
		t.Errorf("%v, %v of\n%s", p, err, block)
	}
	missedFigure := gate.Cell{Strategy: "lua", Under: "slow", Decision: gate.Missed, Expected: "safe", Found: "safe"}
	if block := ExpectBlock(gate.Cells{missedFigure}); block != "" {
		t.Errorf("for a missed figure:\n%s", block)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("x-a: &a {hold: [1, 2]}\ndefaults: {<<: [*a], header: {A: b}}\n" +
		"experiments:\n- {name: a, exec: ~, expect: {lua: {slow: safe}, b: c}}\n")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Parse([]byte(text))
		incomplete := func(e Experiment) bool { return e.Name == "" || e.Line < 1 }
		if err == nil && (len(p.Experiments) == 0 || slices.ContainsFunc(p.Experiments, incomplete)) {
			t.Errorf("accepted %+v", p)
		}
	})
}

func FuzzAVariableIsOneWordOfACommand(f *testing.F) {
	f.Add("a 'b\" | c", "${X}$${")
	f.Fuzz(func(t *testing.T, value, template string) {
		value = string([]rune(value)) + "."
		lookup := func(string) (string, bool) { return value, true }
		for syntax := range setting.NamedCommand + 1 {
			_, _ = Expand(template, syntax, lookup)
		}
		command, _ := Expand("run ${X} last", setting.Command, lookup)
		words, err := usercommand.Split(command)
		if len(value) < maxValueBytes && !slices.Equal(words, []string{"run", value, "last"}) {
			t.Errorf("%q became %q, %v", value, words, err)
		}
	})
}
