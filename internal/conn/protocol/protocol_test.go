package protocol

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/lockbench/lockbench/strategies"
)

func withTurns(messages []Message) []Message {
	return slices.DeleteFunc(messages, func(m Message) bool { return m.Turn == 0 })
}

func command(words ...string) string {
	text := fmt.Sprintf("*%d\r\n", len(words))
	for _, word := range words {
		text += fmt.Sprintf("$%d\r\n%s\r\n", len(word), word)
	}
	return text
}

func packet(sequence byte, payload string) string {
	return string(binary.LittleEndian.AppendUint32(nil, uint32(len(payload))|uint32(sequence)<<24)) + payload
}

func mysqlLogin(capabilities uint32) []string {
	greeting := "\x0a8.4.0\x00" + strings.Repeat("x", 13) + "\xff\xff\x21\x02\x00\xff\xff"
	return []string{
		"",
		packet(0, greeting),
		packet(1, string(binary.LittleEndian.AppendUint32(nil, capabilities))+"root"),
		packet(2, "\x00"),
	}
}

func pg(messages ...pgproto3.Message) string {
	var encoded []byte
	for _, m := range messages {
		encoded, _ = m.Encode(encoded)
	}
	return string(encoded)
}

func zk(id, operation int32) string {
	encoded, _ := binary.Append(nil, binary.BigEndian, []int32{8, id, operation})
	return string(encoded)
}

var (
	ready   = &pgproto3.ReadyForQuery{TxStatus: 'I'}
	pgLogin = []string{
		pg(&pgproto3.SSLRequest{}),
		"N",
		pg(&pgproto3.StartupMessage{ProtocolVersion: 196608}),
		pg(&pgproto3.AuthenticationOk{}, ready),
	}
)

const unlock = `if redis.call("get", KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end`

// conversations have what the client and the server say in turn. They want each request,
// and each reply by the number of its request.
var conversations = map[string]struct {
	server strategies.Server
	said   []string
	want   string
}{
	"a pipeline with a transaction": {
		strategies.Redis,
		[]string{
			command("HELLO", "3", "AUTH", "ann", "s3cret") + command("get", "stock:1") + command("MULTI") +
				command("DECR", "stock:1") + command("EXEC"),
			"%1\r\n+proto\r\n:3\r\n>2\r\n$10\r\ninvalidate\r\n_\r\n" +
				"$-1\r\n+OK\r\n+QUEUED\r\n|1\r\n+a\r\n+b\r\n*1\r\n:4\r\n",
		},
		"GET stock:? | EXEC (DECR stock:?) | reply 1 | reply 2",
	},
	"a subscriber": {
		strategies.Redis,
		[]string{
			command("SUBSCRIBE", "a", "b") + command("PING") + command("UNSUBSCRIBE"),
			command("subscribe", "a") + command("message", "a", "x") + command("subscribe", "b") +
				command("pong", "") + command("unsubscribe", "a") + command("unsubscribe", "b"),
		},
		"SUBSCRIBE a | UNSUBSCRIBE | reply 1 | reply 2",
	},
	"a script by its hash": {
		strategies.Redis,
		[]string{
			command("EVAL", "return redis.call('ping')", "0") + command("GET", "a") +
				command("EVALSHA", "b3a02c833904802db9c34a3cf1292eee3246df3c", "1", "lock:7", "s3cret") +
				command("EVAL", unlock, "1", "lock:7", "s3cret"),
		},
		"EVAL (PING) | GET a | EVAL (PING) lock:? | EVAL (GET, DEL) lock:?",
	},
	"redis in TLS": {strategies.Redis, []string{"\x16\x03\x01"}, "encrypted"},
	"mysql's text": {
		strategies.MySQL,
		append(
			mysqlLogin(0),
			packet(0, "\x0e")+packet(0, "\x03SELECT 1")+packet(0, "\x03COMMIT"),
			packet(1, "\x00")+packet(1, "\x01")+packet(2, "\xfe")+packet(1, "\x00"),
		),
		"COMMIT | reply 1",
	},
	"mysql's binary protocol": {
		strategies.MySQL,
		append(
			mysqlLogin(0),
			packet(0, "\x16SELECT a FROM t WHERE b = ?"),
			packet(1, "\x00\x07\x00\x00\x00"),
			packet(0, "\x16DELETE FROM t")+packet(0, "\x17\xff\xff\xff\xff")+
				packet(0, "\x17\x07\x00\x00\x00s3cret")+packet(0, "\x19\x07\x00\x00\x00"),
			packet(1, "\x00\x08\x00\x00\x00")+packet(1, "\x01")+packet(255, "row")+packet(0, "row")+packet(1, "\xfe"),
		),
		"DELETE FROM t | SELECT a FROM t WHERE b = ? | reply 1",
	},
	"mysql's query attributes": {strategies.MySQL, append(mysqlLogin(clientQueryAttributes),
		packet(0, "\x03\x00\x01BEGIN")+packet(0, "\x03\x01\x01\x00\x01\xfe\x00\x05trace\x06s3cretCOMMIT"),
	), "BEGIN | COMMIT"},
	"mysql in TLS":     {strategies.MySQL, mysqlLogin(clientSSL)[:3], "encrypted"},
	"mysql compressed": {strategies.MySQL, mysqlLogin(clientCompress)[:3], "compressed"},
	"postgres's two protocols": {
		strategies.Postgres,
		append(
			pgLogin[:4:4],
			pg(
				&pgproto3.Parse{Name: "s", Query: "UPDATE t SET a = $1"},
				&pgproto3.Describe{ObjectType: 'S', Name: "s"},
				&pgproto3.Sync{},
				&pgproto3.Query{String: "-- ping"},
				&pgproto3.Bind{
					PreparedStatement: "s",
					Parameters:        [][]byte{[]byte("s3cret")},
				},
				&pgproto3.Execute{},
				&pgproto3.Sync{},
				&pgproto3.Query{String: "COMMIT;"},
			),
			pg(ready, ready, &pgproto3.NotificationResponse{}, ready, ready),
		),
		"UPDATE t SET a = ? | Sync (which commits) | COMMIT | reply 1 | reply 3",
	},
	"postgres within a transaction": {strategies.Postgres, append(pgLogin[:4:4],
		pg(&pgproto3.Query{String: "BEGIN"}), pg(&pgproto3.ReadyForQuery{TxStatus: 'T'}),
		pg(&pgproto3.Bind{PreparedStatement: "prepared in SQL"}, &pgproto3.Execute{}, &pgproto3.Sync{}),
	), "BEGIN | reply 1 | EXECUTE ?"},
	"a stub": {HTTP, []string{
		"POST /v1/charges/ch_17/capture?key=s3cret HTTP/1.1\r\n\r\nGET /a HTTP/1.1\r\n", "HTTP/1.1 200 OK\r\n\r\n",
		"GET /orders/7 HTTP/1.1\r\n\r\n",
	}, "POST /v1/charges/?/capture | reply 1 | GET /orders/?"},
	"postgres in TLS": {strategies.Postgres, []string{pgLogin[0], "S", "\x16\x03\x01"}, "encrypted"},
	"zookeeper": {
		strategies.ZooKeeper,
		[]string{zk(5, 0), zk(5, 0), zk(-2, 11) + zk(1, 2), zk(-1, 0) + zk(-2, 0) + zk(1, 0)},
		"delete | reply 1",
	},
}

// converse gives what was said in pieces of a size, and fails unless every byte comes out again.
func converse(t *testing.T, server strategies.Server, said []string, size int) (heard []string) {
	conn := Follow(server)
	var turns []int64
	var in, out [2][]byte
	for i, text := range said {
		for piece := range slices.Chunk([]byte(text), size) {
			in[i%2] = append(in[i%2], piece...)
			for _, m := range []func([]byte) []Message{conn.Requests, conn.Replies}[i%2](piece) {
				out[i%2] = append(out[i%2], m.Data...)
				if n := slices.Index(turns, m.Turn) + 1; i%2 == 0 && m.Turn != 0 {
					turns, heard = append(turns, m.Turn), append(heard, m.Shape+m.Unreadable)
				} else if n > 0 {
					heard = append(heard, fmt.Sprint("reply ", n))
				}
			}
		}
	}
	if !bytes.Equal(in[0], append(out[0], conn.requests...)) || !bytes.Equal(in[1], append(out[1], conn.replies...)) {
		t.Errorf("%q came out as %q", in, out)
	}
	return slices.Compact(heard)
}

func TestRequestsAndRepliesArePairedHoweverTheBytesArrive(t *testing.T) {
	for name, c := range conversations {
		for _, size := range []int{2, 3, 7, 1 << 16} {
			if got := strings.Join(converse(t, c.server, c.said, size), " | "); got != c.want {
				t.Errorf("%s, in pieces of %d: got %s, want %s", name, size, got, c.want)
			}
		}
	}
}

func TestShapesHoldNoValues(t *testing.T) {
	mysql := func(text string) Statement { return describeSQL(text, mysqlPiece) }
	postgres := func(text string) Statement { return describeSQL(text, pgPiece) }
	redis := func(words ...string) Statement {
		return describeCommand(words).Keeping(func(word string) bool { return word != "alice" })
	}
	for _, c := range []struct {
		got           Statement
		shape, object string
	}{
		{mysql("insert into `orders` (a,b)\n values ('it''s', \"x\\\"y\"), (_binary'\xff\\'', 0x1F) # 'alice"),
			"insert into orders (a,b) values (?)", "orders"},
		{mysql("/* trace='1' */ SELECT o1_0.id FROM shop.orders o1_0 WHERE n IN (1.5e3, .5, 3) AND m = 'open"),
			"SELECT o1_0.id FROM shop.orders o1_0 WHERE n IN (?) AND m = ?", "orders"},
		{mysql("SELECT GET_LOCK('user:alice', 10)"), "SELECT GET_LOCK(?)", "GET_LOCK"},
		{postgres(`UPDATE "public"."stock" SET a = 'c:\', b = E'x\'y', c = $t$it's $$ $t$, d = $12::int -- alice`),
			"UPDATE public.stock SET a = ?, b = ?, c = ?, d = ?::int", "stock"},
		{postgres("SELECT a/* x /* y */ s3cret */FROM t /* open /* s3cret */"), "SELECT a FROM t", "t"},
		{postgres("START TRANSACTION; UPDATE t SET a = 1; COMMIT"), "START TRANSACTION; UPDATE t SET a = ?; COMMIT",
			"t"},
		{postgres("do $x$BEGIN UPDATE t SET a = 's3cret'; END$x$"), "do $$ BEGIN UPDATE t SET a = ?; END $$", "t"},
		{mysql("/*!50000 DELETE FROM t */"), "hidden()", ""},
		{mysql("SELECT a--1 FROM t WHERE b = 'x\x00y' FOR UPDATE"), "SELECT a--? FROM t WHERE b = ? FOR UPDATE", "t"},
		{redis("GET", "lock:-alice_7"), "GET lock:?", "lock:?"},
		{redis("GET", "lock:_-7"), "GET lock:?", "lock:?"},
		{postgres(`RELEASE SAVEPOINT "s1403_x2"`), "RELEASE SAVEPOINT ?", ""},
		{redis("set", "lock:order_item_42", "NX", "nx", "px", "100"), "SET lock:order_item_? NX PX",
			"lock:order_item_?"},
		{redis("HSET", "cart:{bob@example.com}:alice-smith", "card", "4111"), "HSET cart:{?}:?", "cart:{?}:?"},
		{redis("GET", "session:3f2a-abcd-ffff"), "GET session:?", "session:?"},
		{redis("XREADGROUP", "GROUP", "g", "c1", "STREAMS", "orders", ">"), "XREADGROUP orders", "orders"},
	} {
		if c.got.Shape != c.shape || c.got.Object != c.object {
			t.Errorf("got %q of %q, want %q of %q", c.got.Shape, c.got.Object, c.shape, c.object)
		}
	}
}

func FuzzNoByteIsLostOrChanged(f *testing.F) {
	servers := []strategies.Server{
		strategies.Redis,
		strategies.MySQL,
		strategies.Postgres,
		strategies.ZooKeeper,
		strategies.Etcd,
		HTTP,
	}
	for _, c := range conversations {
		said := slices.Concat(c.said, make([]string, 6))
		f.Add(uint8(slices.Index(servers, c.server)), uint8(9), said[0], said[1], said[2], said[3], said[4], said[5])
	}
	f.Add(uint8(4), uint8(9), clientPreface+string(frame(dataFrame, 1, []byte("call"))), "", "", "", "", "")
	f.Fuzz(func(t *testing.T, server, size uint8, a, b, c, d, e, g string) {
		converse(t, servers[int(server)%len(servers)], []string{a, b, c, d, e, g}, int(size)+1)
	})
}

func FuzzAQuotedValueNeverChangesTheShape(f *testing.F) {
	f.Add(`it's a \ "value" $$ /* -- #`)
	f.Fuzz(func(t *testing.T, value string) {
		const before, after = "UPDATE t SET a = ", " WHERE b"
		inMySQL := describeSQL(
			before+"'"+strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value)+"'"+after,
			mysqlPiece,
		)
		inPostgres := describeSQL(before+"'"+strings.ReplaceAll(value, `'`, `''`)+"'"+after, pgPiece)
		if want := before + "?" + after; inMySQL.Shape != want || inPostgres.Shape != want {
			t.Errorf("%q gives %q and %q", value, inMySQL.Shape, inPostgres.Shape)
		}
	})
}

func TestABodyThatWaitedForContinueIsPassedOn(t *testing.T) {
	c := Follow(HTTP)
	head := c.Requests([]byte("POST /charges HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\n"))
	interim := c.Replies([]byte("HTTP/1.1 100 Continue\r\n\r\n"))
	body := c.Requests([]byte("sum=5"))
	reply := c.Replies([]byte("HTTP/1.1 200 OK\r\n\r\n"))
	if len(body) != 1 || interim[0].Turn != 0 || reply[0].Turn != head[0].Turn {
		t.Errorf("the body is %v, between the replies %v and %v", body, interim, reply)
	}
}
