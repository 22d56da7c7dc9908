package state

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
)

// The parts of a key's content, as readKey returns them. The names and values of its fields come last.
const (
	partRestless = iota
	partTTL
	partDump
	partFields
)

// readKey takes the database, or nothing on the user's server. A key is restless if it may change without a notice: it
// expires soon, or it is a stream that a group has yet to work through.
var readKey = redis.NewScript(`
local key, private = KEYS[1], ARGV[1] ~= ''
if private then redis.call('SELECT', ARGV[1]) end
local kind, ttl = redis.call('TYPE', key).ok, math.max(0, redis.call('PTTL', key))
if kind == 'none' then return {} end
local dump = private and redis.call('DUMP', key) or ''
local parts = {ttl > 0 and ttl < 60000 and 'restless' or '', string.format('%d', ttl), dump}
local function add(name, value) parts[#parts + 1] = tostring(name); parts[#parts + 1] = value end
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
return parts`)

// writeKey takes the database, and the TTL and the dump unless the key is to go. A stream keeps the groups that it
// has, or their blocked consumers would fail. What was pending at the save is held by no consumer any more.
var writeKey = redis.NewScript(`
local key = KEYS[1]
redis.call('SELECT', ARGV[1])
local function groups() return redis.call('TYPE', key).ok == 'stream' and redis.call('XINFO', 'GROUPS', key) or {} end
local before = groups()
if ARGV[2] then redis.call('RESTORE', key, ARGV[2], ARGV[3], 'REPLACE') else redis.call('DEL', key) end
for _, group in ipairs(before) do redis.pcall('XGROUP', 'CREATE', key, group[2], '$', 'MKSTREAM') end
for _, group in ipairs(groups()) do
	for _, entry in ipairs(redis.call('XPENDING', key, group[2], '-', '+', group[6] + 1)) do
		redis.call('XACK', key, group[2], entry[1])
	end
end
return 0`)

// A keyspace is a private Redis with all its databases, or the one database in the address of any other.
type keyspace struct {
	source
	client redis.UniversalClient
	// mirrors are by the number of the database.
	mirrors map[string]*mirror
	// notices names each key that is written, if the server is tracked.
	notices       *redis.PubSub
	stopListening func()
	// fresh means that the notices and the restless keys are all that the mirrors lack.
	fresh, mirrored bool
	restless        map[string]bool
	// expiries has when each key was last known to be due, by database and key.
	expiries map[[2]string]time.Time
}

func (s *State) openRedis(ctx context.Context, server source) error {
	client, err := redisconn.Open(ctx, redisconn.Config{Address: server.Addresses[0], TLSCA: server.TLSCA(), Repeatable: true},
		readKey, writeKey)
	if err == nil {
		s.stores = append(s.stores, &keyspace{
			source: server, client: client, stopListening: func() {},
			mirrors: map[string]*mirror{}, restless: map[string]bool{}, expiries: map[[2]string]time.Time{},
		})
	}
	return err
}

func (k *keyspace) Close() error {
	k.stopListening()
	return k.client.Close()
}

// listen has the server name every key that is written from now on. Unlike keyspace notifications, this is invisible
// to the service, which may rely on its own setting of those.
func (k *keyspace) listen(ctx context.Context) error {
	client := redis.NewClient(&redis.Options{
		Addr: strings.TrimPrefix(k.Addresses[0], "redis://"), Protocol: 2,
		OnConnect: func(ctx context.Context, conn *redis.Conn) error {
			return conn.Do(ctx, "CLIENT", "TRACKING", "ON", "BCAST", "REDIRECT", conn.ClientID(ctx).Val()).Err()
		},
	})
	k.stopListening()
	k.notices = client.Subscribe(ctx, "__redis__:invalidate")
	k.stopListening = func() { _, _ = k.notices.Close(), client.Close() }
	_, err := k.notices.ReceiveTimeout(ctx, redisconn.Timeout)
	return err
}

// written returns the keys that may have changed, unless it cannot tell, as after a flush or a lost connection.
func (k *keyspace) written(ctx context.Context) (keys []string, known bool) {
	if !k.fresh || k.notices.Ping(ctx) != nil {
		return nil, false
	}
	for {
		received, err := k.notices.ReceiveTimeout(ctx, redisconn.Timeout)
		notice, isNotice := received.(*redis.Message)
		if !isNotice { // the answer to the ping comes after every earlier notice
			return slices.Collect(maps.Keys(k.restless)), err == nil
		}
		for _, key := range notice.PayloadSlice {
			k.restless[key] = true
		}
	}
}

var databaseInUse = regexp.MustCompile(`db(\d+):keys=(\d+)`)

// refresh brings the mirrors up to date.
func (k *keyspace) refresh(ctx context.Context) error {
	keys, known := k.written(ctx)
	k.fresh = false
	clear(k.restless)
	if k.tracked && !known {
		if err := k.listen(ctx); err != nil {
			return err
		}
	}
	if err := k.findDatabases(ctx); err != nil {
		return err
	}
	for database, m := range k.mirrors {
		var err error
		if !known {
			keys, err = k.scan(ctx, database)
		}
		found := contents{}
		if err = cmp.Or(err, k.read(ctx, database, keys, found)); err != nil {
			return err
		}
		if known {
			m.update(keys, found)
		} else {
			m.replace(found, !k.mirrored)
		}
	}
	k.mirrored = true
	k.fresh = k.tracked
	return nil
}

func (k *keyspace) findDatabases(ctx context.Context) error {
	if !k.private {
		k.mirrors[""] = cmp.Or(k.mirrors[""], &mirror{})
		return nil
	}
	info, err := k.client.Info(ctx, "keyspace").Result()
	total := 0
	for _, match := range databaseInUse.FindAllStringSubmatch(info, -1) {
		k.mirrors[match[1]] = cmp.Or(k.mirrors[match[1]], &mirror{drift: contents{}})
		total += number(match[2])
	}
	return cmp.Or(err, k.fits(total, 0))
}

func (k *keyspace) scan(ctx context.Context, database string) (keys []string, err error) {
	masters, err := redisconn.Masters(ctx, k.client)
	for _, master := range masters {
		if k.private {
			master = redis.NewClient(&redis.Options{Addr: master.Options().Addr, DB: number(database)})
			defer func() { _ = master.Close() }()
		}
		found := master.Scan(ctx, 0, "", batchSize).Iterator()
		for err == nil && found.Next(ctx) {
			keys = append(keys, found.Val())
			err = k.fits(len(keys), 0)
		}
		if err = cmp.Or(err, found.Err()); err != nil {
			return nil, err
		}
	}
	return keys, err
}

func (k *keyspace) read(ctx context.Context, database string, keys []string, found contents) error {
	bytes := 0
	for batch := range slices.Chunk(keys, batchSize) {
		asked := time.Now()
		replies, err := k.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			for _, key := range batch {
				readKey.EvalSha(ctx, pipe, []string{key}, database)
			}
			return nil
		})
		for i, reply := range replies {
			parts, _ := reply.(*redis.Cmd).StringSlice()
			if len(parts) == 0 {
				continue
			}
			found[batch[i]] = parts
			bytes += len(strings.Join(parts, ""))
			k.noteExpiry(database, batch[i], parts, asked)
			if parts[partRestless] != "" {
				k.restless[batch[i]] = true
			}
		}
		if err = cmp.Or(err, k.fits(0, bytes)); err != nil {
			return err
		}
	}
	return nil
}

func (k *keyspace) noteExpiry(database, key string, parts []string, now time.Time) {
	if ttl := number(parts[partTTL]); ttl > 0 {
		k.expiries[[2]string{database, key}] = now.Add(time.Duration(ttl-1) * time.Millisecond)
	}
}

// savedKeys has the drift of each database.
type savedKeys struct {
	*keyspace
	drifts map[string]contents
}

func (k *keyspace) save(ctx context.Context) (snapshot, error) {
	err := k.refresh(ctx)
	saved := savedKeys{k, map[string]contents{}}
	for database, m := range k.mirrors {
		saved.drifts[database] = maps.Clone(m.drift)
	}
	return saved, err
}

func (v savedKeys) changes(ctx context.Context) (all []Change, err error) {
	err = v.refresh(ctx)
	for _, database := range slices.Sorted(maps.Keys(v.mirrors)) {
		for _, d := range v.mirrors[database].since(v.drifts[database]) {
			change := Change{Server: v.Kind, Table: d.key, Before: fields(d.before), After: fields(d.after)}
			expired := d.after == nil && d.before[partTTL] != "0" && time.Now().After(v.expiries[[2]string{database, d.key}])
			if !expired && !maps.Equal(change.Before, change.After) {
				all = append(all, change)
			}
		}
	}
	return all, err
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
	return all
}

func (v savedKeys) restore(ctx context.Context) error {
	if err := v.refresh(ctx); err != nil {
		return err
	}
	// One transaction, so that a consumer that wakes up sees no half of the restore.
	_, err := v.client.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		for database, m := range v.mirrors {
			for _, d := range m.since(v.drifts[database]) {
				arguments := []any{database}
				if d.before != nil {
					arguments = append(arguments, d.before[partTTL], d.before[partDump])
					v.noteExpiry(database, d.key, d.before, time.Now())
				}
				writeKey.EvalSha(ctx, pipe, []string{d.key}, arguments...)
			}
		}
		return nil
	})
	return err
}
