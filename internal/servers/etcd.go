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
		return "", NotAtHand("a proxy can stand only before an etcd on plain http://")
	}
	list, err = list.Via(via)
	return list.String(), err
}
