package cli

import "runtime/debug"

// version is the module's version. For a build from a checkout or by go install
// it ends in the commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
