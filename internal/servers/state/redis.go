package state

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
)

// prelude starts each script. Its first argument is true for a private server, whose every database counts.
const prelude = `
local private, databases = table.remove(ARGV, 1) == 'true', {}
for n in string.gmatch(private and redis.call('INFO', 'keyspace') or 'db0:', 'db(%d+):') do
	table.insert(databases, n)
end
local function use(database) if private then redis.call('SELECT', database) end end
`

const countKeys = prelude + `
local count = 0
for _, database in ipairs(databases) do use(database); count = count + redis.call('DBSIZE') end
return count`

// listKeys takes a cursor, and returns the next one, or nothing at the end, and some keys. A script that ran for
// seconds would have the server refuse the service's commands.
const listKeys = prelude + `
local from, cursor = string.match(ARGV[1], '(%d+):(%d+)')
for _, database in ipairs(databases) do
	if tonumber(database) >= tonumber(from) then
		use(database)
		local page = redis.call('SCAN', database == from and cursor or '0', 'COUNT', 10000)
		table.insert(page[2], 1, (page[1] == '0' and database + 1 or database) .. ':' .. page[1])
		return page[2]
	end
end
return {''}`

// The parts of a key's content. The names and values of its fields come last.
const (
	// partRestless is set if the key may change with no notice: it expires soon, or a group has yet to work through it.
	partRestless = iota
	partTTL
	// partCopies has the database, TTL and dump of the key in each database that has it.
	partCopies
	partFields
)

// readKeys returns the parts of each key that it is given.
const readKeys = prelude + `
local function read(key, database, parts, copies)
	use(database)
	local kind, ttl = redis.call('TYPE', key).ok, math.max(0, redis.call('PTTL', key))
	if kind == 'none' then return end
	local prefix = #copies > 0 and database .. ':' or ''
	local function add(name, value) parts[#parts + 1] = prefix .. name; parts[#parts + 1] = value end
	table.insert(copies, {database, string.format('%d', ttl), private and redis.call('DUMP', key)})
	parts[2] = copies[1][2]
	if ttl > 0 and ttl < 60000 then parts[1] = 'restless' end
	if kind == 'string' then
		add('value', redis.call('GET', key))
	elseif kind == 'hash' or kind == 'zset' then
		local all = kind == 'hash' and redis.call('HGETALL', key) or redis.call('ZRANGE', key, 0, -1, 'WITHSCORES')
		for i = 1, #all, 2 do add(all[i], all[i + 1]) end
	elseif kind == 'set' then
		for _, member in ipairs(redis.call('SMEMBERS', key)) do add(member, '') end
	elseif kind == 'list' then
		for i, element in ipairs(redis.call('LRANGE', key, 0, -1)) do add(i - 1, element) end
	elseif kind == 'stream' then
		local last
		for i, entry in ipairs(redis.call('XRANGE', key, '-', '+')) do
			add(i - 1, table.concat(entry[2], ' '))
			last = entry[1]
		end
		for _, group in ipairs(private and redis.call('XINFO', 'GROUPS', key) or {}) do
			if group[6] > 0 or last and group[8] ~= last then parts[1] = 'restless' end
		end
	else
		add('value', redis.sha1hex(redis.call('DUMP', key)))
	end
end
local all = {}
for i, key in ipairs(ARGV) do
	local parts, copies = {'', '', ''}, {}
	for _, database in ipairs(databases) do read(key, database, parts, copies) end
	if private then parts[3] = cmsgpack.pack(copies) end
	if #parts > 3 and copies[1][1] ~= '0' then
		table.insert(parts, '(database)')
		table.insert(parts, copies[1][1])
	end
	all[i] = #copies > 0 and parts or {}
end
return all`

// writeKeys takes pairs of a key and its copies, which are empty if the key is to go. A stream keeps the groups that
// it has, or their blocked consumers would fail. What was pending at the save is held by no consumer any more.
const writeKeys = prelude + `
local function groups(key)
	return redis.call('TYPE', key).ok == 'stream' and redis.call('XINFO', 'GROUPS', key) or {}
end
for i = 1, #ARGV, 2 do
	local key, copies = ARGV[i], {}
	for _, database in ipairs(databases) do copies[database] = false end
	for _, copy in ipairs(cmsgpack.unpack(ARGV[i + 1]) or {}) do copies[copy[1]] = copy end
	for database, copy in pairs(copies) do
		use(database)
		local before = groups(key)
		if copy then redis.call('RESTORE', key, copy[2], copy[3], 'REPLACE') else redis.call('DEL', key) end
		for _, group in ipairs(before) do redis.pcall('XGROUP', 'CREATE', key, group[2], '$', 'MKSTREAM') end
		for _, group in ipairs(groups(key)) do
			for _, entry in ipairs(redis.call('XPENDING', key, group[2], '-', '+', group[6] + 1)) do
				redis.call('XACK', key, group[2], entry[1])
			end
		end
	end
end
return 0`

// A keyspace is a private Redis with all its databases, or the one database in the address of any other.
type keyspace struct {
	source
	mirror
	client redis.UniversalClient
	// notices names each key that is written. Unlike keyspace notifications, tracking is invisible to the service.
	tracker *redis.Client
	notices *redis.PubSub
	// suspects are the keys to read next time.
	suspects []string
	due      map[string]time.Time
}

func openRedis(ctx context.Context, server source) error {
	client, err := redisconn.Open(ctx, redisconn.Config{Address: server.Addresses[0], TLSCA: server.TLSCA})
	if err != nil {
		return err
	}
	k := &keyspace{source: server, client: client, due: map[string]time.Time{}}
	k.describe = k.changes
	k.tracker = redis.NewClient(&redis.Options{
		Addr: strings.TrimPrefix(server.Addresses[0], "redis://"), Protocol: 2,
		OnConnect: func(ctx context.Context, conn *redis.Conn) error {
			return conn.Do(ctx, "CLIENT", "TRACKING", "ON", "BCAST", "REDIRECT", conn.ClientID(ctx).Val()).Err()
		},
	})
	k.notices = k.tracker.Subscribe(ctx) // with no channel it does not connect
	k.state.stores = append(k.state.stores, k)
	k.state.mirrors = append(k.state.mirrors, &k.mirror)
	return nil
}

func (k *keyspace) Close() error {
	return cmp.Or(k.notices.Close(), k.tracker.Close(), k.client.Close())
}

// listen takes in the notices so far. After a flush or a lost connection the mirror is not fresh.
func (k *keyspace) listen(ctx context.Context) error {
	k.fresh = k.fresh && k.notices.Ping(ctx) == nil
	for k.fresh {
		received, _ := k.notices.ReceiveTimeout(ctx, redisconn.Timeout)
		switch received := received.(type) {
		case *redis.Pong: // it comes after every earlier notice
			return nil
		case *redis.Message:
			k.suspects = append(k.suspects, received.PayloadSlice...)
		default:
			k.fresh = false
		}
	}
	_ = k.notices.Close()
	k.notices = k.tracker.Subscribe(ctx, "__redis__:invalidate")
	_, err := k.notices.ReceiveTimeout(ctx, redisconn.Timeout)
	return err
}

func (k *keyspace) run(ctx context.Context, on redis.Scripter, script string, arguments ...string) *redis.Cmd {
	return on.Eval(ctx, script, nil, append([]string{strconv.FormatBool(k.private)}, arguments...))
}

func (k *keyspace) refresh(ctx context.Context) error {
	masters, err := redisconn.Masters(ctx, k.client)
	if err == nil && k.tracked {
		err = k.listen(ctx)
	}
	keys := distinct(k.suspects)
	found := contents{}
	bytes := 0
	k.suspects = nil
	for _, master := range masters {
		if !k.fresh && err == nil {
			keys, err = k.list(ctx, master)
		}
		for batch := range slices.Chunk(keys, batchSize) {
			if err != nil {
				break
			}
			var replies []any
			asked := time.Now()
			replies, err = k.run(ctx, master, readKeys, batch...).Slice()
			for i, reply := range replies {
				parts, _ := redis.NewCmdResult(reply, nil).StringSlice()
				if len(parts) == 0 {
					continue
				}
				found[batch[i]] = parts
				bytes += len(strings.Join(parts, ""))
				k.noteDue(batch[i], parts, asked)
				if parts[partRestless] != "" {
					k.suspects = append(k.suspects, batch[i])
				}
			}
			err = cmp.Or(err, k.fits(len(found), bytes))
		}
	}
	if err == nil {
		k.state.update(&k.mirror, keys, found)
	}
	k.fresh = k.tracked && err == nil
	return err
}

func (k *keyspace) list(ctx context.Context, master redis.Scripter) (keys []string, err error) {
	count, _ := k.run(ctx, master, countKeys).Int()
	err = k.fits(count, 0)
	for page := []string{"0:0"}; err == nil && page[0] != ""; {
		page, err = k.run(ctx, master, listKeys, page[0]).StringSlice()
		if err == nil {
			keys = append(keys, page[1:]...)
		}
	}
	return keys, err
}

// noteDue notes the earliest time at which a key can expire, if it does.
func (k *keyspace) noteDue(key string, parts []string, now time.Time) {
	delete(k.due, key)
	if ttl, _ := strconv.Atoi(parts[partTTL]); ttl > 0 {
		k.due[key] = now.Add(time.Duration(ttl-1) * time.Millisecond)
	}
}

func (k *keyspace) changes(differences []difference) (all []Change) {
	for _, d := range differences {
		change := Change{Server: k.Kind, Table: d.key, Before: fields(d.before), After: fields(d.after)}
		due, expires := k.due[d.key]
		expired := d.after == nil && d.before[partTTL] != "0" && expires && time.Now().After(due)
		if !expired && !maps.Equal(change.Before, change.After) {
			all = append(all, change)
		}
	}
	return all
}

// fields takes an empty stream for an absent one.
func fields(parts []string) map[string]string {
	if len(parts) <= partFields {
		return nil
	}
	all := map[string]string{}
	for field := range slices.Chunk(parts[partFields:], 2) {
		all[field[0]] = field[1]
	}
	if parts[partTTL] != "0" {
		all["(expires)"] = "yes"
	}
	return all
}

func (k *keyspace) undo(ctx context.Context, saved *Saved) error {
	var arguments []string
	for _, d := range saved.differences(&k.mirror) {
		copies := ""
		if d.before != nil {
			copies = d.before[partCopies]
			k.noteDue(d.key, d.before, time.Now())
		}
		arguments = append(arguments, d.key, copies)
	}
	for batch := range slices.Chunk(arguments, 100*batchSize) {
		if err := k.run(ctx, k.client, writeKeys, batch...).Err(); err != nil {
			return err
		}
	}
	return nil
}
