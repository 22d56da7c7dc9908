// Package worker is the process that runs buyers: it takes orders from a
// coordinator and streams back what happened. It judges nothing.
package worker

import (
	"context"
	"errors"
	"io"

	"github.com/lockbench/lockbench/internal/catalog"
	"github.com/lockbench/lockbench/internal/wire"
)

// Options configure a worker.
type Options struct {
	Catalog catalog.Catalog
	// Allow, if set, can refuse a plan.
	Allow func(wire.Plan) error
}

// Serve runs trials until the coordinator closes the connection. If that happens
// in mid-trial, it returns at once with an error, and the process should exit.
func Serve(conn *wire.Conn, options Options) error {
	ctx, hangUp := context.WithCancelCause(context.Background())
	defer hangUp(nil)
	orders := make(chan wire.Order, 64)
	go func() { hangUp(receive(ctx, conn, orders)) }()

	for {
		select {
		case <-ctx.Done():
			if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
				return err
			}
			return nil
		case order := <-orders:
			if order.Kind != wire.Prepare || order.Plan == nil {
				continue // meant for the trial that has just ended
			}
			if err := runTrial(ctx, conn, orders, *order.Plan, options); err != nil {
				_ = conn.Send(wire.Report{Failed: err.Error()})
				return err
			}
		}
	}
}

func receive(ctx context.Context, conn *wire.Conn, orders chan<- wire.Order) error {
	for {
		var order wire.Order
		if err := conn.Receive(&order); err != nil {
			return err
		}
		if order.Kind == wire.Beat {
			continue
		}
		select {
		case orders <- order:
		case <-ctx.Done():
			return nil
		}
	}
}
