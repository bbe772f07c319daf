#!/usr/bin/env bash
# Builds the release archives, the npm packages and their checksums, and publishes nothing: scripts/release.sh VERSION [DIR]
set -euo pipefail
version=${1:?usage: scripts/release.sh VERSION [DIR]}
mkdir -p "${2:-dist}"
out=$(cd "${2:-dist}" && pwd)
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
targets=${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}

for target in $targets; do
  name=ctxbench_${version}_${target/\//_}
  mkdir "$stage/$name"
  CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} go build -trimpath -o "$stage/$name/" \
    -ldflags "-s -w -X $(go list -m)/internal/version.release=$version" ./cmd/ctxbench
  cp -R LICENSE README.md docs "$stage/$name/"
  tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
  mv "$stage/$name" "$stage/${target/\//_}"
done
VERSION=$version TARGETS=$targets BINARIES=$stage npm/build.sh "$out" >/dev/null
cd "$out"
shasum -a 256 "ctxbench_${version}"_*.tar.gz ctxbench-*"${version#v}".tgz > "ctxbench_${version}_checksums.txt"
