package servicecheck

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// An action is something that can happen at one point of a purchase: an operation, or the rest of the purchase.
type action struct {
	// name is the operation's, or that of the purchase's next step.
	name string
	// point is the number of the purchase's steps that come before it.
	point int
	// operation is nil for the rest of the purchase. cancels means that it gives the order back.
	operation *httpshop.Operation
	cancels   bool
	// units is the stock, or 0 for plenty. Near its end a purchase may send other requests, such as a sold-out flag.
	units int64
	// rival is the point to which another buyer has come beforehand, who may have taken a unit.
	rival int
}

func (a action) with(units int64) action {
	a.units = units
	return a
}

func (a action) String() string {
	if a.buys() {
		return "the purchase"
	}
	return strconv.Quote(a.name)
}

func (a action) buys() bool { return a.operation == nil }

// operates tells an operation of which lockbench does not know what it does to an order.
func (a action) operates() bool { return !a.buys() && !a.cancels }

func (a action) isCommand() bool { return !a.buys() && a.operation.Run != nil }

// A scene is two actions that overlap. The requests of the first are the ones that are held back.
type scene struct {
	// name starts its experiments' names, and variant, if any, follows the request's.
	name, variant string
	actions       [2]action
	onePerson     bool
	// crashes means that the first meets a fault in place of the second, who comes afterwards.
	crashes bool
	// sides are what a finding calls the two, and title completes "serial is BROKEN".
	sides    [2]string
	title    string
	promises []string
}

func (s *scene) operates() bool { return s.actions[0].operates() || s.actions[1].operates() }

func (s *scene) clicksTwice() bool { return s.onePerson && s.actions[0].buys() && s.actions[1].buys() }

// pair is the same for a scene and the one with its sides swapped.
func (s *scene) pair() string {
	names := []string{s.actions[0].name, s.actions[1].name}
	slices.Sort(names)
	return fmt.Sprint(names, s.onePerson, s.actions[0].units == 1)
}

// scenes lists all that can overlap in a flow, with the purchase's own races first.
func (c Config) scenes() (all []*scene) {
	purchase := c.purchaseFrom(c.RacingStep())
	hasLast := c.sellsOut() || c.Counted() || c.Stock > 0
	add := func(first, second action, onePerson bool) {
		s := c.newScene(first, second, onePerson)
		same := func(old *scene) bool { return old.name == s.name && old.variant == s.variant }
		asPlenty := first.units == 2 && c.Stock == 2 && !c.SetsStock()
		if !slices.ContainsFunc(all, same) && (hasLast || first.units == 0) && !asPlenty {
			all = append(all, s)
		}
	}
	add(purchase.with(1), purchase.with(1), false)
	add(purchase, purchase, true)
	add(purchase, purchase, false)
	crashing := []*scene{newCrash(purchase, "")}
	for point := range len(c.StepNames()) + 1 {
		actions := c.actionsAt(point)
		if len(actions) == 0 || actions[0].buys() {
			if c.comesLater(point) {
				add(actions[0], actions[0], true)
			}
			continue
		}
		for _, onePerson := range []bool{true, false} {
			for distance := range actions {
				for i, first := range actions {
					add(first, actions[(i+distance)%len(actions)], onePerson)
				}
			}
		}
		latecomer := purchase
		latecomer.rival = point
		for _, a := range slices.DeleteFunc(actions, action.buys) {
			add(a, purchase, false)
			add(latecomer, a, false)
			add(a.with(1), purchase, false)
			// If the rival has a unit, the latecomer finds none left, or else takes the last.
			add(latecomer.with(1), a, false)
			add(latecomer.with(2), a, false)
			if !a.isCommand() {
				crashing = append(crashing, newCrash(a, display.Join("/", slug(a.name), c.after(a))))
			}
		}
	}
	return append(all, crashing...)
}

// comesLater tells a step that follows the racing one. A person can click twice there too, as on a payment,
// though no operation marks the point.
func (c Config) comesLater(point int) bool {
	steps := c.Description().Steps
	sells := func(s httpshop.Step) bool { return s.Sold.Pattern != "" || s.Sold.Statuses != nil }
	return c.RacingStep() < point && point < len(steps) && !slices.ContainsFunc(steps[:point], sells)
}

func (c Config) sellsOut() bool {
	says := func(s httpshop.Step) bool { return s.SoldOut.Pattern != "" || s.SoldOut.Statuses != nil }
	return c.SoldOut != "" || c.SoldOutStatus != nil || slices.ContainsFunc(c.Description().Steps, says)
}

func (c Config) actionsAt(point int) (all []action) {
	steps, operations := c.StepNames(), c.Description().Operations
	for i, o := range operations {
		if slices.Contains(o.After, point-1) {
			cancels := o.Name == httpshop.CancelName && c.Cancels() && point == len(steps)
			all = append(all, action{name: o.Name, point: point, operation: &operations[i], cancels: cancels})
		}
	}
	if point < len(steps) {
		all = append(all, c.purchaseFrom(point))
	}
	return all
}

func (c Config) purchaseFrom(point int) action {
	return action{name: cmp.Or(c.StepNames()[point], "buy"), point: point}
}

// after tells apart the points of an operation that has several.
func (c Config) after(a action) string {
	if a.buys() || len(a.operation.After) == 1 {
		return ""
	}
	return slug("after " + c.StepNames()[a.point-1])
}

func (c Config) newScene(first, second action, onePerson bool) *scene {
	s := &scene{
		name:      slug(first.name) + "+" + slug(second.name),
		actions:   [2]action{first, second},
		onePerson: onePerson,
		sides:     [2]string{first.name, second.name},
		title:     fmt.Sprintf("when %q and %q overlap", first.name, second.name),
		promises:  []string{serial, invariants, stock, replies},
	}
	if first.name == second.name {
		s.sides = [2]string{fmt.Sprintf("first %q", first.name), fmt.Sprintf("second %q", first.name)}
		s.title = fmt.Sprintf("when %q runs twice at once", first.name)
	}
	if onePerson {
		s.promises = append(s.promises, oneEach)
	} else {
		s.variant = "other-buyer"
		s.title += " for two buyers"
	}
	switch first.units {
	case 1:
		s.variant += "/last-unit"
		s.title += ", with one unit in stock"
	case 2:
		s.variant += "/last-two-units"
		s.title += ", with two units in stock"
	}
	s.variant = display.Join("/", s.variant, cmp.Or(c.after(first), c.after(second)))
	purchases := first == second && first.buys() && first.point == c.RacingStep()
	switch {
	case first.cancels && (second.buys() || second.cancels && onePerson):
		s.name = "cancel"
	case purchases && onePerson:
		s.rename("double-click", "click", "when one person clicks twice")
	case purchases && first.units == 1:
		s.rename("last-unit", "buyer", "when two buyers race for the last unit")
	case purchases:
		s.rename("two-buyers", "buyer", "when two purchases overlap")
	}
	return s
}

func (s *scene) rename(name, side, title string) {
	s.name = name
	s.variant = ""
	s.sides = [2]string{"first " + side, "second " + side}
	s.title = title
}

func newCrash(a action, variant string) *scene {
	return &scene{
		name:      "crash",
		variant:   variant,
		actions:   [2]action{a, a},
		onePerson: true,
		crashes:   true,
		sides:     [2]string{a.String(), "afterwards"},
		title:     fmt.Sprintf("when %s is cut short", a),
		promises:  []string{invariants, crash},
	}
}

var nameWord = regexp.MustCompile(`[\pL\pN]+`)

func slug(text string) string {
	return strings.Join(nameWord.FindAllString(strings.ToLower(text), -1), "-")
}

const (
	withinInstance = "same-instance"
	replyLost      = "reply-lost"
)

// sceneOf finds an experiment's scene, whatever request its name has.
func sceneOf(experiment string, scenes []*scene) *scene {
	parts := strings.Split(experiment, "/")
	variant := slices.DeleteFunc(parts[min(2, len(parts)):], func(part string) bool {
		return part == withinInstance || part == replyLost
	})
	for _, s := range scenes {
		if len(parts) > 1 && s.name == parts[0] && s.variant == strings.Join(variant, "/") {
			return s
		}
	}
	return nil
}

// Validate refuses an Experiment that the flow does not have.
func (c Config) Validate() error {
	if c.Experiment != "" && sceneOf(c.Experiment, c.scenes()) == nil {
		return fmt.Errorf("%.60q is not an experiment on a service with this flow. "+
			"Copy the name from a finding, such as double-click/mysql-commit", c.Experiment)
	}
	return nil
}

// An experiment is a scene with one request held back.
type experiment struct {
	*scene
	// point is nil when nothing is held, and the second comes after the first.
	point        *point
	sameInstance bool
	// losesReply takes the place of the instance's death in a crash.
	losesReply bool
}

func (e experiment) Promises() []string { return e.promises }

func (e experiment) String() string {
	request, mode := "one-after-the-other", ""
	if e.point != nil {
		request = e.point.name
	}
	if e.sameInstance {
		mode = withinInstance
	} else if e.losesReply {
		mode = replyLost
	}
	return display.Join("/", e.name, request, e.variant, mode)
}

// experiments has the simplest first, so that a finding shows the simplest.
func (s *scene) experiments(points []point, sameInstance bool) (all []experiment) {
	if !s.crashes {
		all = append(all, experiment{scene: s, sameInstance: sameInstance})
	}
	for i := range points {
		all = append(all, experiment{scene: s, point: &points[i], sameInstance: sameInstance})
		if s.crashes {
			all = append(all, experiment{scene: s, point: &points[i], losesReply: true})
		}
	}
	return all
}
