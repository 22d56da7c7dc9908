package httpshop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

const (
	// defaultTimeout limits a request when the attempt has no wait.
	defaultTimeout = 30 * time.Second
	connectTimeout = 10 * time.Second
	// dialsAtOnce stays within the shortest usual listen queue.
	dialsAtOnce = 4
	longestBody = 1 << 20
	// mostBuyers is the limit of --clients.
	mostBuyers = 100_000
)

// A Shop is one process's client of the service. It is a [workload.Seller].
type Shop struct {
	template  *template
	instances []*instance
	meter     *strategies.Meter

	mu       sync.Mutex
	attempts map[int]int64 // by buyer
	nextTurn int
}

// Open connects to every instance, without sending a request. Connections is the
// most requests that this process has open at once.
func Open(ctx context.Context, config Config, connections int, meter *strategies.Meter) (*Shop, error) {
	return open(ctx, config, connections, meter, &http.Transport{})
}

func open(ctx context.Context, config Config, connections int, meter *strategies.Meter, transport *http.Transport) (*Shop, error) {
	template, err := config.compile()
	if err != nil {
		return nil, err
	}
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	transport.MaxResponseHeaderBytes = longestBody
	shop := &Shop{template: template, meter: meter, attempts: map[int]int64{}}
	dials, ctx := errgroup.WithContext(ctx)
	dials.SetLimit(dialsAtOnce)
	for _, raw := range config.URLs {
		u, _ := parseURL(raw) // compile has checked it
		in := &instance{transport: transport, scheme: u.Scheme, address: hostPort(u)}
		shop.instances = append(shop.instances, in)
		for range (max(1, connections)-1)/len(config.URLs) + 1 {
			dials.Go(func() error {
				ctx, cancel := context.WithTimeout(ctx, connectTimeout)
				defer cancel()
				conn, err := in.dial(ctx)
				if err == nil {
					in.keep(conn)
				}
				return err
			})
		}
	}
	if err := dials.Wait(); err != nil {
		return nil, errors.Join(fmt.Errorf("--url: %w; is the service running, and can it take this many connections?", err), shop.Close())
	}
	return shop, nil
}

// Close closes the connections. One that is in use closes after its reply.
func (s *Shop) Close() error {
	for _, in := range s.instances {
		in.close()
	}
	return nil
}

// Sell sends one request, once. The context counts only until it is sent; after
// that the attempt's Wait alone limits it.
func (s *Shop) Sell(ctx context.Context, attempt *workload.Attempt) (workload.Outcome, error) {
	index, buyer := s.assign(attempt)
	in := s.instances[index]
	req, err := s.template.request(index, buyer, attempt.Item)
	if err != nil {
		return workload.Failed, err
	}
	timeout := attempt.Wait
	if timeout <= 0 {
		timeout = defaultTimeout
	}
	deadline := time.Now().Add(timeout)

	connecting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	conn, err := in.take(connecting)
	if ctx.Err() != nil {
		if err == nil {
			conn.Release()
			in.keep(conn)
		}
		return workload.GaveUp, nil
	}
	if err != nil {
		return workload.Failed, err
	}

	sent, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	s.meter.Sent(1)
	status, body, err := exchange(conn, req.WithContext(sent))
	if err != nil {
		_ = conn.Close()
		if sent.Err() != nil {
			return workload.Unknown, fmt.Errorf("%s did not answer within %v (--wait)", in.address, timeout)
		}
		return workload.Unknown, fmt.Errorf("%s gave no whole reply: %w", in.address, withoutPorts(err))
	}
	in.keep(conn)
	outcome, err := s.template.judge(status, body)
	if err != nil {
		err = fmt.Errorf("%s answered %d %w", in.address, status, err)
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

func exchange(conn *http.ClientConn, req *http.Request) (status int, body []byte, err error) {
	response, err := conn.RoundTrip(req)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, longestBody+1))
	if len(body) > longestBody {
		err = fmt.Errorf("its body is longer than %d MiB", longestBody>>20)
	}
	return response.StatusCode, body, err
}

// judge never quotes the body: a service may echo the request's credentials.
func (t *template) judge(status int, body []byte) (workload.Outcome, error) {
	sold, soldOut := t.sold.Match(body), t.soldOut != nil && t.soldOut.Match(body)
	switch {
	case status >= http.StatusInternalServerError:
		return workload.Unknown, errors.New("(a server error), so there may or may not be an order")
	case sold && soldOut:
		return workload.Unknown, errors.New("with a body that matches both --sold and --sold-out; narrow them, for example with ^ and $")
	case soldOut:
		return workload.SoldOut, nil
	case sold && status < http.StatusBadRequest:
		return workload.Sold, nil
	case sold:
		return workload.Unknown, errors.New("(a refusal) with a body that matches --sold; narrow that pattern")
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return workload.Unknown, errors.New("(a redirect), which is not followed; give its target as --url")
	}
	return workload.Unknown, errors.New("with a body that matches neither --sold nor --sold-out; compare them with a real reply")
}
