package servers

func mysqlDriver() driver { return driver{} }
