package display

import "testing"

func TestFiguresKeepThreeDigitsAndSettingsKeepAll(t *testing.T) {
	for _, c := range [][2]string{
		{Number(41234.5), "41234"}, {Number(99.96), "100"}, {Number(0.012345), "0.0123"}, {Number(0), "0"},
		{Ms(0.05), "0.05ms"}, {Ms(416.1), "416ms"}, {Ms(999.4), "999ms"}, {Ms(999.6), "1s"}, {Ms(30250.1), "30.3s"},
		{ExactMs(1001), "1001ms"}, {ExactMs(1500), "1.5s"}, {ExactMs(0.125), "0.125ms"},
		{Count(1, "process"), "1 process"}, {Count(4, "process"), "4 processes"}, {Count(0, "unit"), "0 units"},
		{Line("a\r\nb\x1b[2J\u202e\xffé"), `a  b\x1b[2J\u202e` + "\uFFFDé"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
