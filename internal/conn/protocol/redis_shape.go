package protocol

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // Redis names a script by its SHA-1
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var (
	commandName = regexp.MustCompile(`^[A-Z][A-Z._]{0,29}$`)
	setOptions  = []string{"NX", "XX", "PX", "EX", "PXAT", "EXAT", "GET", "KEEPTTL", "IFEQ"}
)

func describeCommand(words []string) Statement {
	s, arguments := Statement{Verb: strings.ToUpper(words[0])}, words[1:]
	if !commandName.MatchString(s.Verb) {
		return Statement{Verb: "?", Shape: "?"}
	}
	var detail, options []string
	keys := arguments[:min(1, len(arguments))]
	switch verb := strings.TrimSuffix(s.Verb, "_RO"); {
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
		var calls string
		s.Verb = "EVAL"
		if verb == "EVAL" {
			calls = scripts.learn(arguments[0])
		} else {
			calls = scripts.recall(strings.ToLower(arguments[0]))
		}
		detail = []string{"(" + cmp.Or(calls, "a script") + ")"}
	case verb == "SCRIPT":
		keys = nil
		if len(arguments) > 1 && strings.EqualFold(arguments[0], "LOAD") {
			scripts.learn(arguments[1])
			detail = []string{"LOAD"}
		}
	case verb == "XREAD" || verb == "XREADGROUP":
		keys = arguments[slices.IndexFunc(arguments,
			func(word string) bool { return strings.EqualFold(word, "STREAMS") })+1:]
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
	}
	if len(keys) > 0 {
		s.Object = shapeKey(keys[0])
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
var scripts = knownScripts{calls: map[string]string{}}

type knownScripts struct {
	mu    sync.Mutex
	calls map[string]string
}

var scriptCall = regexp.MustCompile(`(?:redis|server)\.p?call\s*\(\s*['"]([A-Za-z]{1,20})['"]`)

func (k *knownScripts) learn(source string) string {
	const mostScripts = 4096 // some clients write their values into each script
	var calls []string
	for _, match := range scriptCall.FindAllStringSubmatch(source, -1) {
		if call := strings.ToUpper(match[1]); !slices.Contains(calls, call) {
			calls = append(calls, call)
		}
	}
	list, hash := strings.Join(calls, ", "), sha1.Sum([]byte(source)) //nolint:gosec // as above
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.calls) < mostScripts {
		k.calls[hex.EncodeToString(hash[:])] = list
	}
	return list
}

func (k *knownScripts) recall(hash string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.calls[hash]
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
