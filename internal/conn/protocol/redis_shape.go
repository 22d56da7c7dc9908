package protocol

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	redisclient "github.com/redis/go-redis/v9"
)

var (
	commandName = regexp.MustCompile(`^[A-Z][A-Z._]{0,29}$`)
	setOptions  = []string{"NX", "XX", "PX", "EX", "PXAT", "EXAT", "GET", "KEEPTTL", "IFEQ"}
)

func describeCommand(words []string) Statement {
	s := Statement{Verb: strings.ToUpper(words[0])}
	arguments := words[1:]
	if !commandName.MatchString(s.Verb) {
		return Statement{Verb: "?", Shape: "?"}
	}
	var detail, options []string
	keys := arguments[:min(1, len(arguments))]
	verb := strings.TrimSuffix(s.Verb, "_RO")
	switch {
	case len(arguments) == 0:
	case verb == "EVAL" || verb == "EVALSHA" || verb == "FCALL":
		keys = nil
		if len(arguments) > 1 {
			n, _ := strconv.Atoi(arguments[1])
			keys = arguments[2:][:max(0, min(n, len(arguments)-2))]
		}
		if verb == "FCALL" {
			keys = slices.Concat(arguments[:1], keys)
			break
		}
		// A client sends the same script now by its text and now by its hash.
		s.Verb = "EVAL"
		calls, _ := scripts.Get(strings.ToLower(arguments[0]))
		if verb == "EVAL" {
			calls = learnScript(arguments[0])
		}
		detail = []string{"(" + cmp.Or(calls, "a script") + ")"}
	case verb == "SCRIPT":
		keys = nil
		if len(arguments) > 1 && strings.EqualFold(arguments[0], "LOAD") {
			learnScript(arguments[1])
			detail = []string{"LOAD"}
		}
	case verb == "XREAD" || verb == "XREADGROUP":
		streams := slices.IndexFunc(arguments, func(word string) bool { return strings.EqualFold(word, "STREAMS") })
		keys = arguments[streams+1:]
		keys = keys[:len(keys)/2]
	case verb == "SET":
		for _, word := range arguments[min(2, len(arguments)):] {
			word = strings.ToUpper(word)
			if slices.Contains(setOptions, word) {
				options = append(options, word)
			}
		}
	case slices.Contains(routineCommands, verb) || verb == "ACL" || verb == "MIGRATE":
		keys = nil
	}
	for _, key := range keys {
		shape := shapeKey(key)
		detail = append(detail, shape)
		s.KeyWords = append(s.KeyWords, keyWord.FindAllString(shape, -1)...)
		s.Object = cmp.Or(s.Object, shape)
	}
	s.Keys = keys
	s.Shape = strings.Join(slices.Concat([]string{s.Verb}, detail, options), " ")
	return s.with([]byte(strings.Join(arguments, " ")))
}

func describeTransaction(queued []Statement) Statement {
	s := Statement{Verb: "EXEC"}
	var shapes []string
	for _, command := range queued {
		shapes = append(shapes, command.Shape)
		s.Keys = append(s.Keys, command.Keys...)
		s.KeyWords = append(s.KeyWords, command.KeyWords...)
		s.Object = cmp.Or(s.Object, command.Object)
	}
	s.Shape = "EXEC (" + strings.Join(shapes, "; ") + ")"
	return s
}

// scripts has the commands that each script calls, by its hash. It is shared, because a
// script is often loaded through one proxy and called through another.
var scripts, _ = lru.New[string, string](4096) // some clients write their values into each script

var scriptCall = regexp.MustCompile(`(?:redis|server)\.p?call\s*\(\s*['"]([A-Za-z]{1,20})['"]`)

func learnScript(source string) string {
	var calls []string
	for _, match := range scriptCall.FindAllStringSubmatch(source, -1) {
		if call := strings.ToUpper(match[1]); !slices.Contains(calls, call) {
			calls = append(calls, call)
		}
	}
	list := strings.Join(calls, ", ")
	scripts.Add(redisclient.NewScript(source).Hash(), list)
	return list
}

var (
	keySegment = regexp.MustCompile(`[^:{}]+`)
	keyWord    = regexp.MustCompile(`[A-Za-z]+`)
	// leadingWords are the start of a segment such as order_item_42.
	leadingWords = regexp.MustCompile(`^[_./-]*(?:[A-Za-z]{1,24}(?:[_./-]+|$)){0,6}`)
	afterValue   = regexp.MustCompile(`(?:\B-[_-]*|\b_[_-]*)?\?[\w./?-]*`)
)

// shapeKey keeps the words that each segment of a key starts with.
func shapeKey(key string) string {
	const longestKey = 200
	if len(key) > longestKey || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' }) {
		key = key[:strings.IndexByte(key[:min(len(key), longestKey)], ':')+1] + "?"
	}
	return keySegment.ReplaceAllStringFunc(key, func(segment string) string {
		if strings.ContainsAny(segment, "@ ") {
			return "?"
		}
		if words := leadingWords.FindString(segment); words != segment {
			return words + "?"
		}
		return segment
	})
}

// OfKey describes a command on a key, for a key that was not seen in a request.
func OfKey(key string) Statement { return describeCommand([]string{"KEY", key}) }

// Keeping returns the statement with ? in place of each word of a key that is not a name.
func (s Statement) Keeping(isName func(word string) bool) Statement {
	if len(s.KeyWords) == 0 {
		return s
	}
	hide := func(text string) string {
		return afterValue.ReplaceAllString(keyWord.ReplaceAllStringFunc(text, func(word string) string {
			if slices.Contains(s.KeyWords, word) && !isName(word) {
				return "?"
			}
			return word
		}), "?")
	}
	s.Shape, s.Object = hide(s.Shape), hide(s.Object)
	s.KeyWords = slices.DeleteFunc(slices.Clone(s.KeyWords), func(word string) bool { return !isName(word) })
	return s
}
