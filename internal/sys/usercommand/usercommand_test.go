package usercommand

import (
	"slices"
	"strings"
	"testing"
)

func TestSplitFollowsTheShell(t *testing.T) {
	for command, want := range map[string][]string{
		`  java  -jar 'my adapter.jar' ` + "\r\n": {"java", "-jar", "my adapter.jar"},
		`env A=1 run a\ b "c d" e#f`:              {"env", "A=1", "run", "a b", "c d", "e#f"},
		`sh -c 'a | b && c' ";" '|' \;`:           {"sh", "-c", "a | b && c", ";", "|", ";"},
		`run $HOME * ''`:                          {"run", "$HOME", "*", ""},
	} {
		if got, err := Split(command); err != nil || !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, %v; want %q", command, got, err, want)
		}
	}
}

func TestSplitNamesWhatNeedsAShellWithoutQuotingIt(t *testing.T) {
	for command, want := range map[string]string{
		"": "empty", "''": "empty", "run 'hunter2": "unclosed", "PASS=hunter2 run": "env",
		"run hunter2 | wc -l": "sh -c", "cd hunter2 && run": "sh -c", "run hunter2 2>/dev/null": "sh -c",
		"run hunter2 2>&1": "sh -c",
	} {
		_, err := Split(command)
		if err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Split(%q): %v; want %q", command, err, want)
		}
	}
}

func TestMaskHidesPasswords(t *testing.T) {
	for _, c := range []struct {
		command, addresses []string
		text, want         string
	}{
		{text: "cannot reach redis://:hunter2@db:6379/0", want: "cannot reach redis://:***@db:6379/0"},
		{text: "url='postgres://app:p@ss@db/x'", want: "url='postgres://app:***@db/x'"},
		{text: "dial app:hunter2@tcp(db)/x", want: "dial app:***@tcp(db)/x"},
		{addresses: []string{"redis://u:hunter%2F2@db"}, text: "AUTH hunter/2 failed", want: "AUTH *** failed"},
		{addresses: []string{"host=db password=hunter2"}, text: "got hunter2", want: "got ***"},
		{command: []string{"run", "--password", "hunter2"}, text: "usage: hunter2?", want: "usage: ***?"},
		{command: []string{"java", "-Dredis.token=hunter2"}, text: "hunter2", want: "***"},
		{command: []string{"redis-cli", "-a", "hunter2", "-p", "6379"}, text: "hunter2 6379", want: "*** 6379"},
		{command: []string{"mysql", "-phunter2"}, text: "hunter2", want: "***"},
		{command: []string{"curl", "-H", "Authorization: Bearer hunter2"}, text: "hunter2", want: "***"},
		{command: []string{"./reset.sh", "shop", "Tr0ub4dor"}, text: "wrong: Tr0ub4dor", want: "wrong: ***"},
		{command: []string{"./reset.sh", "admin", "swordfis"}, text: "+ reset.sh admin swordfis",
			want: "+ reset.sh *** ***"},
		{command: []string{"reset", "-w", "two words"}, text: "['reset', '-w', 'two words']",
			want: "['reset', '-w', '***']"},
		{command: []string{"env", "KEY=opensesame", "reset"}, text: "got opensesame", want: "got ***"},
		{command: []string{"sh", "-xc", "python3 reset.py hunter2 && exit 1"}, text: "+ python3 reset.py hunter2",
			want: "+ python3 reset.py ***"},
		{command: []string{"sh", "-xc", "reset opensesame"}, text: "+ reset opensesame", want: "+ reset ***"},
		{command: []string{"sh", "-c", "echo no table, password is opensesame"},
			text: "no table, password is opensesame", want: "no table, password *** ***"},
		{command: []string{"mysql", "-P", "3306", "shop", "-e", "truncate stock_left"},
			text: "3306: no table shop.stock_left", want: "3306: no table shop.stock_left"},
		{text: "http://db:80/a at 12:30\x1b[0m", want: "http://db:80/a at 12:30 [0m"},
	} {
		if got := NewMask(c.command, c.addresses...).Text(c.text); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestQuoteMasksBeforeItCuts(t *testing.T) {
	if got := NewMask(nil).Quote("redis://u:" + strings.Repeat("x", 200) + "@db"); got != "`redis://u:***@db`" {
		t.Error(got)
	}
}
