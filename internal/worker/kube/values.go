package kube

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// The name leaves room, in a DNS label's 63, for what Jobs and their pods add.
	validName  = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$`)
	validImage = regexp.MustCompile(`^[\w\[][\w.:/@+\[\]-]*$`)
	validCPU   = regexp.MustCompile(`^(\d{1,6}m|\d{1,3}(\.\d{1,3})?|\.\d{1,3})$`)
)

// Name checks a Run's Name.
func Name(text string) (string, error) {
	return checked(text, validName.MatchString(text),
		"up to 40 lower-case letters, digits and hyphens, from a letter to a letter or digit")
}

// Image checks a Run's Image.
func Image(text string) (string, error) {
	return checked(text, validImage.MatchString(text) && !strings.Contains(text, "://"),
		"an image's name, as in team/lockbench:1")
}

// CPU checks a Run's CPU.
func CPU(text string) (string, error) {
	return checked(text, validCPU.MatchString(text), "cores or thousandths of one, as in 2, 0.5 or 500m")
}

func checked(text string, valid bool, wanted string) (string, error) {
	if !valid {
		return "", fmt.Errorf("%q is not valid here; give %s", text, wanted)
	}
	return text, nil
}
