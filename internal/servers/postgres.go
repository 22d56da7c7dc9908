package servers

func postgresDriver() driver { return driver{} }
