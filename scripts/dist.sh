#!/bin/sh
# Builds the archives of the checked-out commit into dist/, with their checksums.
# Usage: scripts/dist.sh [OS/ARCH ...]
set -eu

[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
root=$(cd "$(dirname "$0")/.." && pwd)
commit=$(git -C "$root" rev-parse HEAD)
[ -z "$(git -C "$root" status --porcelain)" ] || echo "dist: building $commit, without your uncommitted changes" >&2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
# In a clone, the binaries hold exactly the commit that they name.
git clone --quiet --no-checkout "$root" "$work/source"
git -C "$work/source" checkout --quiet --detach "$commit"
mkdir "$work/dist"

for target; do
	os=${target%/*} arch=${target#*/}
	name=lockbench_${os}_$arch
	echo "dist: $name" >&2
	mkdir "$work/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go -C "$work/source" build -buildvcs=true -trimpath -ldflags=-s -o "$work/$name/" ./cmd/lockbench
	(cd "$work/source" && CGO_ENABLED=0 GOOS=$os GOARCH=$arch scripts/notices.sh) >"$work/$name/THIRD_PARTY_NOTICES.txt"
	git -C "$work/source" ls-files 'README*' 'LICENSE*' docs | tar -C "$work/source" -cf - -T - | tar -C "$work/$name" -xf -
	if [ "$os" = windows ]; then
		(cd "$work" && zip -qr "dist/$name.zip" "$name")
	else
		tar -C "$work" -czf "$work/dist/$name.tar.gz" "$name"
	fi
done

(cd "$work/dist" && shasum -a 256 lockbench_* >SHA256SUMS)
rm -rf "$root/dist"
mv "$work/dist" "$root/dist"
cat "$root/dist/SHA256SUMS"
