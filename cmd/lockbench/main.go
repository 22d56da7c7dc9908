// Command lockbench load-tests distributed locks with a flash sale.
package main

import "github.com/lockbench/lockbench/cli"

func main() { cli.Main() }
