package httpshop

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/lockbench/lockbench/internal/conn/httpconn"
	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/workload"
)

// A reply is the latest of a step.
type reply struct {
	*httpconn.Exchange
	// sent is the body in UTF-8. read is what a person would read in it: JSON's escapes
	// are undone, and the final line break is gone. Both are set by decode.
	sent, read []byte
}

var jsonEscape = regexp.MustCompile(`\\[\\/]|(?:\\u[0-9A-Fa-f]{4})+`)

func (r *reply) decode() (err error) {
	r.sent, err = r.Text()
	r.read = bytes.TrimRight(r.sent, "\r\n")
	if bytes.Contains(r.read, []byte(`\u`)) || bytes.Contains(r.read, []byte(`\/`)) {
		r.read = jsonEscape.ReplaceAllFunc(r.read, placeholder.FromJSON)
	}
	return err
}

func (r *reply) body(asSent bool) []byte {
	if asSent {
		return r.sent
	}
	return r.read
}

// spellsOut matches a pattern that spells out an escape or a final line break, and so needs the body as it was sent.
var spellsOut = regexp.MustCompile(`\\\\[u/]|\\n\$?$`)

// A rule recognises the replies of one meaning.
type rule struct {
	Match
	// name is its flag, or its key in a flow.
	name    string
	outcome workload.Outcome
	// again means that it gives no outcome, and that the request is sent again.
	again  bool
	asSent bool
	inBody func([]byte) bool
}

func (r *rule) fits(reply *reply) bool {
	// A server error means what the user says only where its status is named, or where it says to ask again.
	anyStatus := len(r.Statuses) == 0 && (reply.Status < http.StatusInternalServerError || r.again)
	return (anyStatus || slices.Contains(r.Statuses, reply.Status)) && r.inBody(reply.body(r.asSent))
}

// A judge tells what the replies to one step mean.
type judge struct {
	rules  []*rule
	expect *rule
	// last means that the purchase has no further step. With anyReply, its reply need tell no outcome.
	last, anyReply    bool
	inFlow, needsBody bool
}

func (c Config) addRules(s *step, last bool) error {
	s.judge = judge{last: last, anyReply: c.AnyReply && !c.AsFlow().Tells(), inFlow: c.Flow != nil}
	for _, r := range []*rule{
		{Match: s.Sold, name: "sold", outcome: workload.Sold},
		{Match: s.SoldOut, name: "sold-out", outcome: workload.SoldOut},
		{Match: s.Limit, name: "limit", outcome: workload.Limit},
		{Match: s.Again, name: "again", again: true},
		{Match: s.Expect, name: "expect"},
	} {
		if !r.given() {
			continue
		}
		compiled, err := regexp.Compile(r.Pattern)
		if err != nil {
			return c.blame(s.Step, r.name, ": %w; put a backslash before a character that is meant literally", err)
		}
		r.inBody = compiled.Match
		if regexp.QuoteMeta(r.Pattern) == r.Pattern { // this is faster
			literal := []byte(r.Pattern)
			r.inBody = func(body []byte) bool { return bytes.Contains(body, literal) }
		}
		r.asSent = spellsOut.MatchString(r.Pattern)
		s.needsBody = s.needsBody || r.Pattern != ""
		if r.name == "expect" {
			s.expect = r
		} else {
			s.rules = append(s.rules, r)
		}
		if !s.inFlow {
			r.name = "--" + r.name
		}
	}
	return nil
}

// follows tells whether a reply is a redirect to follow. One whose status the step names is its answer.
func (j *judge) follows(status int) bool {
	names := func(r *rule) bool { return r != nil && slices.Contains(r.Statuses, status) }
	return j.inFlow && status/100 == 3 && status != http.StatusNotModified && !names(j.expect) &&
		!slices.ContainsFunc(j.rules, names)
}

// anyAnswer is the rule of a service whose replies do not tell.
var anyAnswer = &rule{outcome: workload.SoldOut}

// meaning gives the rule that a reply meets, or nil if the flow goes on. Its errors
// never quote the body: a service may echo the request's credentials.
func (j *judge) meaning(reply *reply) (found *rule, _ error) {
	for _, r := range j.rules {
		switch {
		case !r.fits(reply):
		case found == nil, r.again && r.Pattern != "" && found.Pattern == "": // such as a 200 that says "pending"
			found = r
		default:
			return nil, fmt.Errorf("with a reply that matches both %s and %s; narrow them, for example with ^ and $",
				found.name, r.name)
		}
	}
	acceptable := reply.Status < http.StatusBadRequest
	if found != nil {
		if !acceptable && !found.again && found.outcome == workload.Sold && len(found.Statuses) == 0 {
			return nil, fmt.Errorf("(a refusal) with a body that matches %s; narrow that pattern", found.name)
		}
		return found, nil
	}
	if j.expect != nil {
		acceptable = j.expect.fits(reply)
	}
	switch {
	case acceptable && !j.last:
		return nil, nil
	case acceptable && j.anyReply && (reply.Status/100 == 2 || j.expect != nil):
		return anyAnswer, nil
	}
	return nil, errors.New(j.complaint(reply.Status, acceptable))
}

func (j *judge) complaint(status int, acceptable bool) string {
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden
	switch {
	case status >= http.StatusInternalServerError:
		return "(a server error)"
	case !j.inFlow && denied:
		return "(not logged in, or not allowed); " +
			"give the login in --header, each person's own in --buyers, or log in with a --flow"
	case !j.inFlow && status/100 == 3:
		return "(a redirect), which is not followed; " +
			"give its target as --url, or write a --flow, which follows redirects"
	case !j.inFlow && j.anyReply:
		return "(a refusal), and with no pattern or status only a 2xx reply is an answer"
	case !j.inFlow:
		return "with a reply that matches neither --sold nor --sold-out nor --limit; compare them with a real reply"
	case denied:
		return "(not logged in, or not allowed)"
	case j.follows(status):
		return "(a redirect that leaves the service), which is never followed"
	case acceptable:
		return "with a reply that matches neither sold nor sold-out nor limit, and the flow has no further step"
	case j.expect != nil:
		return "with a reply that does not match expect"
	}
	return "(a refusal)"
}
