package redisconn_test

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/sys/secret"
)

var spellings = map[string]string{
	" cache:6380 ":                    "redis://cache:6380",
	"cache":                           "redis://cache:6379",
	":6380":                           "redis://localhost:6380",
	"[::1]":                           "redis://[::1]:6379",
	"REDISS://app:s3cret@cache/2":     "rediss://app:s3cret@cache:6379/2",
	"valkey://s3cret@cache":           "redis://:s3cret@cache:6379",
	"redis://:s3cret,@x@cache":        "redis://:s3cret,%40x@cache:6379",
	"unix:///run/redis.sock?db=3":     "unix:///run/redis.sock?db=3",
	"unix://app:s3cret@/run/r.sock":   "unix://app:s3cret@/run/r.sock",
	"a:7000, b:7001,":                 "redis://a:7000?addr=b%3A7001",
	"rediss://app:s3cret@a:7000,b":    "rediss://app:s3cret@a:7000?addr=b%3A6379",
	"redis://a:7000?addr=b:7001":      "redis://a:7000?addr=b%3A7001",
	"redis+sentinel://:s3cret@a,b/m":  "redis+sentinel://:s3cret@a:26379/m?addr=b%3A26379",
	"redis-sentinel://s3cret@a:1/2#m": "redis+sentinel://:s3cret@a:1/m/2",

	"rediss-sentinel://a:1?sentinelMasterId=m":         "rediss+sentinel://a:1/m",
	"rediss+sentinel://a/m/1?sentinel_password=s3cret": "rediss+sentinel://a:26379/m/1?sentinel_password=s3cret",

	"redis://u:s3cret@a:1/2?master_name=m&password=s3cret2": "" +
		"redis+sentinel://:s3cret2@a:1/m/2?sentinel_password=s3cret&sentinel_username=u",
}

func TestAddressesAreTakenAsTheirUsualClientsSpellThem(t *testing.T) {
	for typed, want := range spellings {
		got, err := redisconn.Normalize(typed)
		if got != want || err != nil {
			t.Errorf("%q became %q, %v; want %q", typed, got, err, want)
		}
		if shown := secret.ShownAddress(got); strings.Contains(shown, "s3cret") {
			t.Errorf("%q is shown as %q", typed, shown)
		}
	}
}

func TestABadAddressIsRefusedWithItsCauseAndWithoutItsPassword(t *testing.T) {
	for typed, cause := range map[string]string{
		"":                                   "not a Redis address",
		"redis:0://0":                        "not a Redis address",
		"redis://":                           "not a Redis address",
		"http://:s3cret@cache":               "not a Redis address",
		"redis://:s3cret@cache:port":         "not a Redis address",
		"redis://app:12#s3cret@cache":        "percent-encoded",
		"redis://app:12/s3cret@cache":        "percent-encoded",
		"redis://app:12?s3cret@cache":        "percent-encoded",
		"redis+sentinel://a:1/s3cret@b/m":    "percent-encoded",
		"redis://cache?password=s3cret":      "not a Redis address",
		"redis://a?sentinel_password=s3cret": "not a Redis address",
		"unix://run/redis.sock":              "not a Redis address",
		"redis+sentinel://:s3cret@a:26379":   "names its master",
		"redis://:s3cret@a:7000,b:7001/1":    "only database 0",
	} {
		got, err := redisconn.Normalize(typed)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q became %q, %v; want an error with %q", typed, got, err, cause)
		}
	}
}

func TestSentinelAndClusterAreNotOneServer(t *testing.T) {
	for _, address := range []string{"redis+sentinel://a:26379/m", "redis://a:1?addr=a:1"} {
		if target, err := redisconn.Parse(address, nil); err != nil || target.Single() {
			t.Errorf("%s was taken for one server", address)
		}
	}
}

func FuzzANormalizedAddressStaysAsItIs(f *testing.F) {
	for typed := range spellings {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		once, err := redisconn.Normalize(typed)
		if err != nil {
			return
		}
		if twice, err := redisconn.Normalize(once); twice != once || err != nil {
			t.Errorf("%q became %q and then %q, %v", typed, once, twice, err)
		}
	})
}
