#!/bin/sh
# Prints the licences and notices of all that the program contains, for GOOS and GOARCH.
# Run it from the repository's root.
set -eu

notices() {
	find "$1" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' -o -iname 'patents*' \) ! -name '*.go' |
		sort | while read -r file; do printf '\n==== %s: %s ====\n\n' "$2" "${file##*/}" && cat "$file"; done
}

echo "lockbench contains the following. Each module's source is at its path and version."
notices "$(go env GOROOT)" "Go $(go env GOVERSION)"
# A package may have a licence of its own, beside its module's.
folders=$(go list -deps -f '{{if and .Module (not .Module.Main)}}{{.Module.Path}} {{.Module.Version}} module {{.Module.Dir}}
{{if ne .Dir .Module.Dir}}{{.ImportPath}} {{.Module.Version}} package {{.Dir}}{{end}}{{end}}' ./cmd/lockbench)
echo "$folders" | sort -u | grep . | while read -r path version kind folder; do
	text=$(notices "$folder" "$path $version")
	if [ -n "$text" ]; then
		printf '%s\n' "$text"
	elif [ "$kind" = module ]; then
		echo "notices: $path has no licence file" >&2
		exit 1
	fi
done
