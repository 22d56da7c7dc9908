package process

import (
	"os/exec"
	"testing"
	"time"
)

// The script spins until it has used a fifth of a second, however busy the machine is.
const spin = `while read -r line < /proc/$$/stat; set -- $line; [ $((${14} + ${15})) -lt 20 ]; do :; done`

func TestTheTimeOfDescendantsIsOurOwn(t *testing.T) {
	for name, script := range map[string]string{
		"a child that has ended": spin,
		"a daemon":               `(setsid sh -c '` + spin + `; exec sleep 60' &)`,
	} {
		read := tickReader()
		before := read()
		child, err := Start(exec.Command("sh", "-c", script))
		if err != nil {
			t.Fatal(err)
		}
		<-child.Done()
		// A new reader has not seen the daemon's parent.
		deadline := time.Now().Add(30 * time.Second)
		for tickReader()().own-before.own < 20 {
			if time.Now().After(deadline) {
				t.Errorf("the time of %s was not counted", name)
				break
			}
			time.Sleep(50 * time.Millisecond)
		}
		child.Kill()
		after := read()
		if after.used <= before.used {
			t.Errorf("the machine's time stood still: %+v, then %+v", before, after)
		}
	}
}
