// Package worker is the process that runs buyers: it takes instructions from a
// coordinator and streams back what happened. It judges nothing.
package worker

import (
	"context"
	"errors"

	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// Serve runs one trial, and returns when the coordinator hangs up. If that happens
// in mid-trial it returns at once, and the process should exit.
func Serve(conn *wire.Conn, known catalog.Catalog) error {
	var first wire.Instruction
	if err := conn.Receive(&first); err != nil {
		return err
	}
	if first.Kind != wire.Prepare || first.Plan == nil {
		return errors.New("the first instruction has no plan")
	}

	ctx, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	instructions := make(chan wire.Instruction, 64)
	go func() {
		defer hangUp()
		for {
			var instruction wire.Instruction
			if conn.Receive(&instruction) != nil {
				return
			}
			instructions <- instruction
		}
	}()
	if err := runTrial(ctx, conn, instructions, *first.Plan, known); err != nil {
		_ = conn.Send(wire.Report{Failed: err.Error()})
		return err
	}
	<-ctx.Done()
	return nil
}
