package servicecheck

import (
	"fmt"
	"slices"
	"strings"
)

// An action is what the first buyer does. Its requests are the ones that are held back.
type action int

const (
	buying action = iota
	// buyingTheLast may send other requests than buying does, such as a sold-out flag.
	buyingTheLast
	cancelling
)

// A scene is two things that buyers do at once.
type scene struct {
	// name starts its experiments' names, and variant, if any, follows the request's.
	name, variant string
	first         action
	// repeats means that the second is the same person doing the same again. Otherwise it
	// is another person's purchase.
	repeats  bool
	sides    [2]string
	promises []string
}

var (
	twoBuyers   = &scene{name: "two-buyers", sides: [2]string{"first buyer", "second buyer"}, promises: []string{stock, replies}}
	lastUnit    = &scene{name: "last-unit", first: buyingTheLast, sides: twoBuyers.sides, promises: twoBuyers.promises}
	doubleClick = &scene{name: "double-click", repeats: true, sides: [2]string{"first click", "second click"}, promises: []string{stock, oneEach, replies}}
	// In crashing the second buyer comes only after the fault.
	crashing = &scene{name: "crash", sides: [2]string{"the purchase", "afterwards"}, promises: []string{crash}}

	scenes = []*scene{
		lastUnit, doubleClick, twoBuyers,
		{name: "cancel", first: cancelling, repeats: true, sides: [2]string{"first cancel", "second cancel"}, promises: twoBuyers.promises},
		{name: "cancel", variant: "other-buyer", first: cancelling, sides: [2]string{"the cancel", "another buyer"}, promises: twoBuyers.promises},
		crashing,
	}
)

// sceneNamed gives the scene that an experiment's name starts with, or nil.
func sceneNamed(experiment string) *scene {
	if i := slices.IndexFunc(scenes, func(s *scene) bool { return strings.HasPrefix(experiment, s.name+"/") }); i >= 0 {
		return scenes[i]
	}
	return nil
}

// ValidateName refuses a name that no service's experiment can have.
func ValidateName(name string) error {
	if sceneNamed(name) == nil {
		return fmt.Errorf("%.60q is not an experiment on a service. Copy the name from a finding, such as double-click/mysql-commit", name)
	}
	return nil
}

// An experiment is a scene with one request held back.
type experiment struct {
	*scene
	// point is nil when nothing is held, and the second buyer comes after the first.
	point        *point
	sameInstance bool
	// losesReply takes the place of the instance's death in the crash scene.
	losesReply bool
}

func (e experiment) String() string {
	parts := []string{e.name, "one-after-the-other", e.variant}
	if e.point != nil {
		parts[1] = e.point.name
	}
	if e.sameInstance {
		parts = append(parts, "same-instance")
	}
	if e.losesReply {
		parts = append(parts, "reply-lost")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
}

// secondInstance counts from 0, which is always the first buyer's.
func (e experiment) secondInstance() int {
	if e.sameInstance || e.scene == crashing {
		return 0
	}
	return 1
}

// experiments has the simplest first, so that a finding shows the simplest.
func (s *scene) experiments(points []point, sameInstance bool) (all []experiment) {
	if s != crashing {
		all = append(all, experiment{scene: s, sameInstance: sameInstance})
	}
	for i := range points {
		if s == crashing {
			all = append(all, experiment{scene: s, point: &points[i]}, experiment{scene: s, point: &points[i], losesReply: true})
		} else {
			all = append(all, experiment{scene: s, point: &points[i], sameInstance: sameInstance})
		}
	}
	return all
}
