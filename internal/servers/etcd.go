package servers

func etcdDriver() driver { return driver{} }
