package httpshop

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/lockbench/lockbench/workload"
)

// A rule recognises the replies of one outcome.
type rule struct {
	outcome  workload.Outcome
	flag     string
	statuses []int
	inBody   func([]byte) bool
}

// rules are those that the user gave. With none, any 2xx reply is an answer.
type rules []rule

func (c Config) rules() (rules, error) {
	var all rules
	for _, given := range []struct {
		rule
		pattern string
	}{
		{rule{outcome: workload.Sold, flag: "--sold", statuses: c.SoldStatus}, c.Sold},
		{rule{outcome: workload.SoldOut, flag: "--sold-out", statuses: c.SoldOutStatus}, c.SoldOut},
		{rule{outcome: workload.Limit, flag: "--limit", statuses: c.LimitStatus}, c.Limit},
	} {
		if given.pattern == "" && len(given.statuses) == 0 {
			continue
		}
		if slices.ContainsFunc(given.statuses, func(status int) bool { return status < 200 || status > 599 }) {
			return nil, fmt.Errorf("%s-status takes HTTP statuses from 200 to 599", given.flag)
		}
		var err error
		if given.inBody, err = matcher(given.pattern); err != nil {
			return nil, fmt.Errorf("%s: %w; put a backslash before a character that is meant literally", given.flag, err)
		}
		all = append(all, given.rule)
	}
	if c.AnyReply && all == nil {
		return nil, nil
	}
	if all == nil || all[0].outcome != workload.Sold {
		return nil, errors.New("--url needs --sold, a regular expression that only the reply to a sale matches, or --sold-status. " +
			"If the replies do not tell, give no pattern or status at all, and --count-orders or --list-orders")
	}
	return all, nil
}

func matcher(pattern string) (func([]byte) bool, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	if literal := []byte(pattern); regexp.QuoteMeta(pattern) == pattern {
		return func(body []byte) bool { return bytes.Contains(body, literal) }, nil
	}
	return compiled.Match, nil
}

var (
	errServer   = errors.New("(a server error), so there may or may not be an order")
	errRedirect = errors.New("(a redirect), which is not followed; give its target as --url")
	errLogin    = errors.New("(not logged in, or not allowed); give the login in --header, and each person's own in --buyers")
	errRefusal  = errors.New("(a refusal) with a body that matches --sold; narrow that pattern")
	errNot2xx   = errors.New("(a refusal), and with no pattern or status only a 2xx reply is an answer")
	errNoMatch  = errors.New("with a reply that matches neither --sold nor --sold-out nor --limit; compare them with a real reply")
)

// judge never quotes the body: a service may echo the request's credentials.
func (all rules) judge(status int, body []byte) (workload.Outcome, error) {
	var found *rule
	for i := range all {
		r := &all[i]
		// A server error means what the user says only where its status is named.
		fits := slices.Contains(r.statuses, status) || len(r.statuses) == 0 && status < http.StatusInternalServerError
		if !fits || !r.inBody(body) {
			continue
		}
		if found != nil {
			return workload.Unknown, fmt.Errorf("with a reply that matches both %s and %s; narrow them, for example with ^ and $", found.flag, r.flag)
		}
		found = r
	}
	switch {
	case found != nil && found.outcome == workload.Sold && len(found.statuses) == 0 && status >= http.StatusBadRequest:
		return workload.Unknown, errRefusal
	case found != nil:
		return found.outcome, nil
	case status >= http.StatusInternalServerError:
		return workload.Unknown, errServer
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return workload.Unknown, errLogin
	case status/100 == 3:
		return workload.Unknown, errRedirect
	case all != nil:
		return workload.Unknown, errNoMatch
	case status/100 == 2:
		return workload.SoldOut, nil
	}
	return workload.Unknown, errNot2xx
}
