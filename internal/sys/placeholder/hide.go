package placeholder

import "github.com/lockbench/lockbench/internal/sys/secret"

// Hide is [secret.Hide].
var Hide = secret.Hide
