// Package examples holds the tests of the programs in its folders. Those that need
// Java, Node or Python have the build tag interop: `make -C examples test`.
package examples
