package servers

import "github.com/lockbench/lockbench/internal/conn/etcdconn"

func etcdDriver() driver {
	return driver{
		check: func(address string) error {
			_, err := etcdconn.Parse(address)
			return err
		},
		join:    joinEtcd,
		start:   startEnsemble(etcdRecipe),
		reroute: rerouteEtcd,
	}
}

func rerouteEtcd(address string, via func(string) (string, error)) (string, error) {
	list, err := etcdconn.Parse(address)
	if err != nil {
		return "", err
	}
	if list.Scheme != "http" {
		return "", NotAtHand("network faults and --add-rtt go through a TCP proxy, so they work only with an etcd on plain http://")
	}
	list, err = list.Via(via)
	return list.String(), err
}
