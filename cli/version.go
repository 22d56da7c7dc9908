package cli

import (
	"runtime/debug"
	"strings"
)

// moduleVersion is a tag, or ends in the commit. It is the same for an archive's
// binary and for go install.
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// version also names the commit behind a tag, where the build recorded it.
func version() string {
	name := moduleVersion()
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			commit := setting.Value[:min(12, len(setting.Value))]
			if setting.Key == "vcs.revision" && !strings.Contains(name, commit) {
				return name + " (commit " + commit + ")"
			}
		}
	}
	return name
}
