package cli

import "github.com/lockbench/lockbench/internal/run/campaign"

// foundByTarget are the flags that fix a number of processes or instances.
var foundByTarget = []string{"procs", "instances", "remote"}

func (f *saleFlags) refuseForTarget(c campaign.Config) {
	if c.Target == 0 {
		return
	}
	f.refuse(c.Search == campaign.SearchClients, "--target is a rate, and --search clients runs rushes: leave one out")
	for _, name := range foundByTarget {
		f.refuse(f.given(name), "--target finds the number of instances itself, on this machine: leave out --%s", name)
	}
}
