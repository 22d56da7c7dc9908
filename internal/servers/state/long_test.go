//go:build long

package state

func init() { histories = "100" }
