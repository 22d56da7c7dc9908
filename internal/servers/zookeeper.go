package servers

import "github.com/lockbench/lockbench/internal/conn/zkconn"

func zookeeperDriver() driver {
	return driver{
		check: func(address string) error {
			_, err := zkconn.Parse(address)
			return err
		},
		join:    joinZooKeeper,
		start:   startZooKeeper,
		reroute: rerouteZooKeeper,
	}
}

func rerouteZooKeeper(address string, via func(string) (string, error)) (string, error) {
	list, err := zkconn.Parse(address)
	if err != nil {
		return "", err
	}
	list, err = list.Via(via)
	return list.String(), err
}
