package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/strategies"
)

// refuseOversized applies the limits that bind several lists together.
func (f *saleFlags) refuseOversized(c campaign.Config) {
	count := len(c.Strategies) * max(1, len(c.Faults)) * c.Sweep.Size(maxResults)
	clients, threads := c.Sweep.Max("clients"), c.Sweep.Max("threads")
	f.refuse(clients > setting.MaxClients && threads == 0, "--clients above %d needs --threads too, as in --threads 200, because each buyer that is being served takes memory", setting.MaxClients)
	f.refuse(min(clients, threads*c.Sweep.Max("procs")) > setting.MaxClients,
		"--threads times --procs puts more than %d buyers to work at once: lower one", setting.MaxClients)
	f.refuse(c.Sweep.Max("items")*c.Sweep.Max("segments") > setting.MaxItems, "--items times --segments is over the limit of %d locks: lower one", setting.MaxItems)
	f.refuse(count > maxResults, "these lists make more results than the limit, which is %d: shorten them", maxResults)
}

// takeDistances reads the values of --add-rtt that name a server, and returns the bare ones.
func (f *saleFlags) takeDistances(c *campaign.Config) string {
	var kinds, bare []string
	for _, kind := range servers.Kinds {
		kinds = append(kinds, string(kind))
	}
	for value := range strings.SplitSeq(f.text("add-rtt"), ",") {
		name, text, named := strings.Cut(value, "=")
		if !named {
			bare = append(bare, value)
			continue
		}
		name, err := setting.OneOf("server", kinds...)(strings.TrimSpace(name))
		roundTrip, badTime := setting.Duration(0)(strings.TrimSpace(text))
		f.check("add-rtt", cmp.Or(err, badTime))
		earlier, doubled := c.Distances[strategies.Server(name)]
		f.refuse(doubled && earlier != roundTrip, "--add-rtt gives %s two different times; a list can sweep only times that name no server, as in --add-rtt 0,1ms,2ms", name)
		if c.Distances == nil {
			c.Distances = map[strategies.Server]time.Duration{}
		}
		c.Distances[strategies.Server(name)] = roundTrip
	}
	if c.Distances != nil && strings.TrimSpace(strings.Join(bare, "")) == "" {
		return "0"
	}
	return strings.Join(bare, ",")
}
