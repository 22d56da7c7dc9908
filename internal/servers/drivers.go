package servers

import "github.com/lockbench/lockbench/strategies"

// Kinds lists every kind of server, in the order of their flags.
var Kinds = []strategies.Server{
	strategies.Redis, strategies.Redlock, strategies.MySQL, strategies.Postgres, strategies.ZooKeeper, strategies.Etcd,
}

// IsSQL tells whether a kind of server is a SQL database.
func IsSQL(kind strategies.Server) bool {
	return kind == strategies.MySQL || kind == strategies.Postgres
}

func driverOf(kind strategies.Server) driver {
	switch kind {
	case strategies.Redis:
		return redisDriver()
	case strategies.Redlock:
		return redlockDriver()
	case strategies.MySQL:
		return mysqlDriver()
	case strategies.Postgres:
		return postgresDriver()
	case strategies.ZooKeeper:
		return zookeeperDriver()
	case strategies.Etcd:
		return etcdDriver()
	}
	panic("servers: unknown kind " + string(kind))
}
