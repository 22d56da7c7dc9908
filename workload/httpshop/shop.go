package httpshop

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/conn/httpconn"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

const (
	// defaultTimeout limits a request when the attempt has no wait.
	defaultTimeout = 30 * time.Second
	connectTimeout = 10 * time.Second
	// dialsAtOnce stays within the shortest usual listen queue.
	dialsAtOnce = 4
	// mostBuyers keeps apart the numbers that Sell gives in different processes.
	mostBuyers = 100_000
)

// A Shop is one process's client of the service. It is a [workload.Seller].
type Shop struct {
	instances []instance
	rules     rules
	columns   int
	meter     *strategies.Meter
	unmatched unmatched

	mu       sync.Mutex
	attempts map[int]int64 // by buyer
	nextTurn int
}

type instance struct {
	*httpconn.Pool
	request *request
}

// Open connects to every instance, without sending a request. Connections is the
// most requests that this process has open at once.
func Open(ctx context.Context, config Config, connections int, meter *strategies.Meter) (*Shop, error) {
	requests, rules, err := config.compile()
	if err != nil {
		return nil, err
	}
	shop := &Shop{rules: rules, columns: max(1, len(config.Columns)), meter: meter, attempts: map[int]int64{}}
	shop.unmatched.byStatus = map[int]results.Unmatched{}
	var roots *x509.CertPool
	if len(config.TLSCA) > 0 {
		// The authority may be meant for the servers alone, so the usual ones stay.
		if roots, err = x509.SystemCertPool(); err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM(config.TLSCA)
	}
	dials, ctx := errgroup.WithContext(ctx)
	dials.SetLimit(dialsAtOnce)
	for _, request := range requests {
		pool := &httpconn.Pool{Address: hostPort(request.url)}
		if request.url.Scheme == "https" {
			pool.TLS = &tls.Config{ServerName: request.url.Hostname(), RootCAs: roots}
		}
		shop.instances = append(shop.instances, instance{pool, request})
		for range (max(1, connections)-1)/len(requests) + 1 {
			dials.Go(func() error {
				ctx, cancel := context.WithTimeout(ctx, connectTimeout)
				defer cancel()
				conn, err := pool.Dial(ctx)
				if err == nil {
					pool.Return(conn)
				}
				return err
			})
		}
	}
	if err := dials.Wait(); err != nil {
		hint := "is the service running, and can it take this many connections?"
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
			hint = "give --tls-ca the authority that signed it"
		}
		return nil, errors.Join(fmt.Errorf("--url: %w; %s", err, hint), shop.Close())
	}
	return shop, nil
}

// Close closes the connections. One that is in use closes after its reply.
func (s *Shop) Close() error {
	for _, in := range s.instances {
		in.Close()
	}
	return nil
}

// Sell sends one request, once. The context counts only until it is sent; after
// that the attempt's Wait alone limits it.
func (s *Shop) Sell(ctx context.Context, attempt *workload.Attempt) (workload.Outcome, error) {
	index, buyer := s.assign(attempt)
	return s.SellTo(ctx, attempt, index, []string{strconv.FormatInt(buyer, 10)})
}

// SellTo is Sell where the caller picks the instance, by its place in URLs, and
// the person: row has a value for each of Columns or, with none, for {buyer}.
func (s *Shop) SellTo(ctx context.Context, attempt *workload.Attempt, instance int, row []string) (workload.Outcome, error) {
	if len(row) != s.columns {
		return workload.Failed, fmt.Errorf("a buyer has %d values for %d columns", len(row), s.columns)
	}
	in := s.instances[instance]
	timeout := attempt.Wait
	if timeout <= 0 {
		timeout = defaultTimeout
	}
	now := time.Now()
	deadline := now.Add(timeout)

	var err error
	conn := in.Idle(now)
	if conn == nil {
		connecting, cancel := context.WithDeadline(ctx, deadline)
		conn, err = in.Dial(connecting)
		cancel()
	}
	if err == nil {
		defer in.Return(conn)
	}
	if ctx.Err() != nil {
		return workload.GaveUp, nil
	}
	if err != nil {
		return workload.Failed, err
	}

	exchange := httpconn.NewExchange()
	defer exchange.Free()
	exchange.Request, exchange.Last = in.request.build(exchange.Request, row, attempt.Item), in.request.closes
	s.meter.Sent(1)
	if err := conn.Do(exchange, deadline); errors.Is(err, os.ErrDeadlineExceeded) {
		return workload.Unknown, fmt.Errorf("%s did not answer within %v (--wait)", in.Address, timeout)
	} else if err != nil {
		return workload.Unknown, fmt.Errorf("%s gave no whole reply: %w", in.Address, err)
	}
	outcome, err := s.rules.judge(exchange.Status, exchange.Body)
	if err != nil {
		s.unmatched.add(exchange.Status, func() string { return in.request.sample(exchange.Body, row, attempt.Item) })
		err = fmt.Errorf("%s answered %d %w", in.Address, exchange.Status, err)
	}
	return outcome, err
}

// assign picks the instance and the value of {buyer}.
func (s *Shop) assign(attempt *workload.Attempt) (instance int, buyer int64) {
	if attempt.Person > 0 {
		// A person's clicks are neighbouring buyers. The shift keeps a process, which
		// has every nth buyer, from calling one instance alone.
		shift := int(uint32(attempt.Person) * 0x9e3779b1 >> 16)
		return (attempt.Buyer + shift) % len(s.instances), int64(attempt.Person)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.attempts) == 0 {
		// Processes with one buyer each must not all begin at the same instance.
		s.nextTurn = attempt.Buyer
	}
	instance = s.nextTurn % len(s.instances)
	s.nextTurn++
	buyer = s.attempts[attempt.Buyer]*mostBuyers + int64(attempt.Buyer) + 1
	s.attempts[attempt.Buyer]++
	return instance, buyer
}
