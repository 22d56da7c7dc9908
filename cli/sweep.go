package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/strategies"
)

// sweep reads the flags that take lists.
func (f *saleFlags) sweep(c *campaign.Config) {
	counts := func(name string, highest int64) []int { return parse(f, name, listOf(wholeNumber(1, highest))) }
	c.Sweep = campaign.Sweep{
		Clients: counts("clients", campaign.MaxQueuedClients), Procs: counts("procs", maxProcs), Items: counts("items", maxItems),
		Segments: counts("segments", maxSegments), Threads: counts("threads", campaign.MaxClients), Pools: counts("pool", campaign.MaxClients),
		Holds: parse(f, "hold", listOf(duration(0))), Rates: parse(f, "rate", listOf(number(0.001, campaign.MaxRate))),
	}
	for _, d := range parse(f, "add-rtt", listOf(distanceTo)) {
		_, doubled := c.Distances[d.server]
		f.refuse(doubled, "--add-rtt gives %s two distances; only bare ones sweep, as in --add-rtt 0,1ms,2ms", d.server)
		switch {
		case d.server == strategies.NoServer:
			c.AddRTTs = append(c.AddRTTs, d.roundTrip)
		case c.Distances == nil:
			c.Distances = map[strategies.Server]time.Duration{d.server: d.roundTrip}
		default:
			c.Distances[d.server] = d.roundTrip
		}
	}
	if f.err != nil {
		return
	}
	s := &c.Sale
	s.Procs, s.Items, s.Segments, s.Threads, s.Pool, s.AddRTT = first(c.Procs), first(c.Items), first(c.Segments), first(c.Threads), first(c.Pools), first(c.AddRTTs)

	clients := slices.Max(c.Clients)
	f.refuse(clients > campaign.MaxClients && c.Threads == nil, "--clients: above %d, give --threads too, as in --threads 200: each buyer at work takes memory", campaign.MaxClients)
	f.refuse(c.Threads != nil && min(clients, slices.Max(append(c.Threads, 0))*slices.Max(c.Procs)) > campaign.MaxClients,
		"--threads times --procs puts more than %d buyers to work at once: lower one", campaign.MaxClients)
	f.refuse(slices.Max(c.Items)*slices.Max(c.Segments) > maxItems, "--items times --segments is over the limit of %d locks: lower one", maxItems)
}

func first[T any](values []T) (value T) {
	if len(values) > 0 {
		value = values[0]
	}
	return value
}

// A distance is one value of --add-rtt. Without a server it is for all.
type distance struct {
	server    strategies.Server
	roundTrip time.Duration
}

func distanceTo(text string) (d distance, err error) {
	if name, rest, named := strings.Cut(text, "="); named {
		var kinds []string
		for _, kind := range servers.Kinds {
			kinds = append(kinds, string(kind))
		}
		if name, err = oneOf("server", kinds...)(strings.TrimSpace(name)); err != nil {
			return d, err
		}
		d.server, text = strategies.Server(name), strings.TrimSpace(rest)
	}
	d.roundTrip, err = duration(0)(text)
	return d, err
}
