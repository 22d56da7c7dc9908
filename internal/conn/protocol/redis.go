package protocol

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// redis follows RESP2 and RESP3, in which replies come in the order of the commands.
type redis struct {
	turns int64
	// due are the commands that have not been answered yet.
	due        []dueReply
	subscriber bool
	// queued are the commands since MULTI, and nil outside a transaction.
	queued []Statement
}

type dueReply struct {
	turn int64
	verb string
	// channels is how many confirmations a subscription gets.
	channels int
}

// routineCommands are sent on a new or an idle connection, so counting them would give a
// request another number depending on whether its connection was in the pool.
var routineCommands = []string{
	"HELLO", "AUTH", "SELECT", "CLIENT", "INFO", "PING", "ECHO", "COMMAND", "CONFIG", "READONLY", "QUIT",
}

func (r *redis) request(unread []byte) (Message, error) {
	words, size, err := readCommand(unread)
	if size == 0 || len(words) == 0 {
		return Message{Data: unread[:size]}, err
	}
	m := Message{Data: unread[:size], Statement: describeCommand(words)}
	counts := !slices.Contains(routineCommands, m.Verb)
	switch {
	case m.Verb == "MULTI":
		r.queued = []Statement{}
		counts = false
	case m.Verb == "EXEC":
		m.Statement = describeTransaction(r.queued)
		r.queued = nil
	case m.Verb == "DISCARD":
		r.queued = nil
	case r.queued != nil: // nothing happens until EXEC
		r.queued = append(r.queued, m.Statement)
		counts = false
	}
	if counts {
		r.turns++
		m.Turn = r.turns
	}
	subscribes := strings.HasSuffix(m.Verb, "SUBSCRIBE")
	r.subscriber = r.subscriber || subscribes
	// Redis serves these in any state.
	m.Refusable = !subscribes && !slices.Contains([]string{"DISCARD", "WATCH", "UNWATCH"}, m.Verb)
	r.due = append(r.due, dueReply{m.Turn, m.Verb, len(words) - 1})
	return m, nil
}

func (r *redis) reply(unread []byte) (Message, error) {
	var kind string
	size, err := readValue(unread, func(text []byte) {
		if kind == "" {
			kind = strings.ToUpper(string(text[:min(len(text), len("punsubscribe")+1)]))
		}
	})
	m := Message{Data: unread[:size]}
	if size == 0 || len(r.due) == 0 {
		return m, err
	}
	head := &r.due[0]
	confirms := strings.HasSuffix(kind, "SUBSCRIBE")
	pushed := unread[0] == '>' || unread[0] == '*' && r.subscriber && (confirms || strings.HasSuffix(kind, "MESSAGE"))
	switch {
	case pushed && kind != head.verb:
		return m, nil
	case pushed && head.channels > 1:
		head.channels--
		return m, nil
	}
	m.Turn = head.turn
	r.due = r.due[1:]
	return m, nil
}

// readCommand returns a size of zero for a command that is not complete.
func readCommand(unread []byte) (words []string, size int, err error) {
	if unread[0] != '*' {
		size = bytes.IndexByte(unread, '\n') + 1
		return strings.Fields(string(unread[:size])), size, nil
	}
	size, err = readValue(unread, func([]byte) {})
	if size > 0 {
		_, _ = readValue(unread, func(text []byte) { words = append(words, string(text)) })
	}
	return words, size, err
}

// readValue measures one value, and shows each of its bulk strings to visit.
func readValue(unread []byte, visit func([]byte)) (size int, _ error) {
	for missing := 1; missing > 0; missing-- {
		line, _, whole := bytes.Cut(unread[size:], []byte("\r\n"))
		if !whole {
			return 0, nil
		}
		size += len(line) + 2
		if len(line) > 0 && strings.IndexByte("+-:_#,(", line[0]) >= 0 {
			continue
		}
		n, err := strconv.Atoi(string(line[min(1, len(line)):]))
		if err != nil || n < -1 || n > 1<<30 {
			return 0, errUnknown
		}
		if n == -1 { // a null
			continue
		}
		switch line[0] {
		case '$', '=', '!':
			if size+n+2 > len(unread) {
				return 0, nil
			}
			visit(unread[size : size+n])
			size += n + 2
		case '*', '~', '>':
			missing += n
		case '%':
			missing += 2 * n
		case '|': // attributes come before the value that they describe
			missing += 2*n + 1
		default:
			return 0, errUnknown
		}
	}
	return size, nil
}

// Refusal returns a harmless command to send in place of a refusable one, and the error
// to return in place of its reply. So the error keeps its place in a pipeline.
func Refusal(s Statement, message string) (request, reply []byte) {
	command := "$4\r\nPING"
	if s.Verb == "EXEC" {
		command = "$7\r\nDISCARD"
		message = "EXECABORT Transaction discarded because of: " + message
	}
	return []byte("*1\r\n" + command + "\r\n"), []byte("-" + message + "\r\n")
}
