package fault

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// The scripts of the faults that strike between the holder and the lock's
// server. They aim at single requests on the wire, so they need no help from the
// lock, and cannot be misled by it.

// traffic is how many requests one uncontended call sends through a link.
type traffic struct{ acquire, release int }

// The first rehearsal may load scripts, and any may meet a renewal; the least
// count is the call's own.
const rehearsals = 3

func (s *Script) rehearse(ctx context.Context) (traffic, error) {
	t := traffic{math.MaxInt, math.MaxInt}
	for range rehearsals {
		for _, least := range []*int{&t.acquire, &t.release} {
			recording := proxy.Record(s.Links)
			err := s.rehearseCall(ctx)
			sent := make([]int, len(s.Links))
			for _, request := range recording.Stop() {
				sent[request.Link]++
			}
			if err != nil {
				return t, err
			}
			*least = min(*least, s.perLink(sent))
		}
	}
	if t.acquire == 0 {
		return t, OutOfReach("this lock sent nothing to the server that lockbench gave it" + nameTheServer)
	}
	return t, nil
}

const nameTheServer = "; say where it lives, as in --exec NAME:mysql=COMMAND, and take its address from the environment"

// rehearsalWait is ample for a free lock, and far below the longest leases.
const rehearsalWait = 5 * time.Second

func (s *Script) rehearseCall(ctx context.Context) error {
	news, err := s.rehearseIn(ctx, victimsWorker, wire.Instruction{Wait: rehearsalWait})
	switch {
	case err != nil || news.Err == "":
		return err
	case news.Outcome == workload.GaveUp:
		return Hopeless(fmt.Sprintf("with nobody else about, the lock stayed taken for %s: its release may free nothing; try lockbench check", rehearsalWait))
	}
	return fmt.Errorf("the lock failed with nobody else about: %s", news.Err)
}

func (s *Script) rehearseIn(ctx context.Context, worker int, call wire.Instruction) (wire.Progress, error) {
	call.Kind = wire.Rehearse
	s.Send(worker, call)
	select {
	case <-ctx.Done():
		return wire.Progress{}, ctx.Err()
	case <-time.After(patience + call.Wait):
		return wire.Progress{}, errTooSlow
	case news := <-s.News:
		return news, nil
	}
}

// perLink is how many of a call's requests pass a link that the call uses.
func (s *Script) perLink(sent []int) (n int) {
	if s.Server.Kind != strategies.Etcd {
		return slices.Max(sent)
	}
	for _, count := range sent { // its client takes the endpoints in turn
		n += count
	}
	return n
}

// atRequest is the trigger of a request that the victim is about to send. It fails if the
// victim's call ends without it.
func (s *Script) atRequest(catch *proxy.Catch, victim *buyer) Trigger {
	return func(ctx context.Context, target *Target) error {
		err := s.await(ctx, patience, catch.Caught(), func() bool { return catch.CaughtAt() != 0 || victim.finished })
		if err == nil && catch.CaughtAt() == 0 {
			err = errors.New("the fault never struck: the request that it waited for was not sent")
		}
		target.Catch = catch
		return err
	}
}

func partition(ctx context.Context, s *Script) error {
	if _, err := s.rehearse(ctx); err != nil {
		return err
	}
	return s.whileHolding(ctx, func(*buyer) error {
		return s.strike(ctx, Cut, "the holder's process is cut off from the lock's server", "the network heals", func() error {
			_, err := s.rivalsUntilAdmitted(ctx, 0)
			return err
		})
	})
}

func lostReply(ctx context.Context, s *Script) error {
	sent, err := s.rehearse(ctx)
	if err != nil {
		return err
	}
	// In SQL the grant follows BEGIN or SET; elsewhere it is the first request.
	aim := proxy.Aim{AtReply: true}
	if s.Server.Kind == strategies.MySQL || s.Server.Kind == strategies.Postgres {
		aim.Skip = sent.acquire - 1
	}
	catch := proxy.Arm(s.Links, aim)
	defer catch.Disarm()
	victim := s.start(victimsWorker, s.Wait, 0)
	if _, err := s.Inject(ctx, Injection{Action: Drop, Target: s.Target, Trigger: s.atRequest(catch, victim), Story: "the server's reply to an acquire is lost"}); err != nil {
		return err
	}
	// A library that tries again may now wait for its own lease to run out.
	return s.awaitAtMost(ctx, s.Lease/2, func() bool { return victim.finished || victim.waited })
}

func lateRelease(ctx context.Context, s *Script) error {
	return s.stalledRelease(ctx, "the holder's release is held up", func(int) int { return 1 })
}

func splitRelease(ctx context.Context, s *Script) error {
	return s.stalledRelease(ctx, "the last command of the holder's release is held up", func(all int) int { return all })
}

// stalledRelease holds back one of a release's requests, which `which` picks given their
// number, until someone else holds the lock. With no link to hold a request in, the
// victim is stalled just before its release.
func (s *Script) stalledRelease(ctx context.Context, story string, which func(all int) int) (err error) {
	var sent traffic
	if len(s.Links) > 0 {
		if sent, err = s.rehearse(ctx); err != nil {
			return err
		} else if sent.release == 0 {
			return OutOfReach("this lock's release returns without having sent anything")
		}
	}
	victim, err := s.haltVictim(ctx, workload.BeforeRelease)
	if err != nil {
		return err
	}
	stall := Injection{Action: Mark, Target: s.Target, Story: story}
	// Every request from there on is held, or the client's own retry would get through.
	catch := proxy.Arm(s.Links, proxy.Aim{Skip: which(sent.release) - 1, Every: true})
	defer catch.Disarm()
	if len(s.Links) > 0 {
		stall.Action, stall.Trigger = Delay, s.atRequest(catch, victim)
		s.resume(victim, workload.GoOn)
	}
	stalled, err := s.Inject(ctx, stall)
	if err != nil {
		return err
	}
	second, err := s.rivalsUntilAdmitted(ctx, workload.AfterRead)
	if err != nil {
		return err
	}
	s.Note("the stale release goes on")
	if err := errors.Join(stalled.End(), s.completeRelease(ctx, victim, catch)); err != nil {
		return err
	}
	if _, err := s.rival(ctx, (rivalsWorker+1)%s.Workers, 0); err != nil || second == nil || !second.halted {
		return err
	}
	return s.finish(ctx, second)
}

func (s *Script) completeRelease(ctx context.Context, victim *buyer, catch *proxy.Catch) error {
	switch {
	case victim.halted:
		return s.finish(ctx, victim)
	case !victim.finished:
		return s.await(ctx, patience, nil, func() bool { return victim.finished })
	}
	// The client has timed out, so only the server's reply shows that the release ran.
	select {
	case <-catch.Answered():
	case <-time.After(s.Lease / 4):
	case <-ctx.Done():
	}
	return ctx.Err()
}
