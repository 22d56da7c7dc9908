package servers

func zookeeperDriver() driver { return driver{} }
