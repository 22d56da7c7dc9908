package main

import (
	"log"
	"strings"
)

// The benchmarks of --flow, against the locations of nginxConfig.

const (
	flowSteps = 4
	flowFile  = `steps:
  - {name: log in, url: /login, body: 'user={buyer}'}
  - {name: fill the cart, url: /cart, body: {item: 1}, capture: {cart: {json: data.cart.id}}}
  - {name: check out, url: '/checkout?cart={cart}', method: POST, together: true}
  - {name: get the result, url: '/result?cart={cart}', sold: placed}
`
)

func flow() {
	base, stop := startNginx()
	defer stop()
	flags := "--url " + base + " --flow " + write("flow.yaml", flowFile)

	crowded := flags + " --clients " + httpConnections
	purchases := sales("%s", crowded)
	requests := func() sample {
		s := purchases()
		return sample{s.rate * flowSteps, s.requests * flowSteps, s.cpu}
	}
	compare("requests of a flow of four steps / of --url alone", "0.7", requests,
		sales("--url %s/buy?buyer={buyer} --sold placed --clients %s", base, httpConnections))

	if released != "" {
		compare("a flow without pauses / in the release", "1", purchases, func() sample {
			cmd := steadyCommand(crowded)
			cmd.Path = released
			return sampleOf(cmd)
		})
	}

	// One nginx process may have too few files for a connection to each buyer, so they share 16,000.
	trial, peak := withPeak(flags + " --clients 50000 --threads 4000")
	if trial.Outcomes.Sold != trial.Attempts {
		log.Fatalf("lockbench met errors: %v", trial.Errors)
	}
	report("50,000 buyers at the barrier: MiB", []float64{peak},
		"target 1024; all served in %.1f s", trial.Seconds)
	growth("a flow for ten times as long: peak memory", flags)

	// The last buyer has arrived before the first one's pause is over.
	write("flow.yaml", strings.Replace(flowFile, "together: true", "pause: 12s..16s", 1))
	trial, peak = withPeak(flags + " --rate 5000 --duration 10s")
	report("50,000 buyers who pause: MiB", []float64{peak}, "target 300; %d bought", trial.Outcomes.Sold)
}
