// Package e2e tests lockbench as its users run it: a command line, real worker
// processes and real servers.
package e2e
