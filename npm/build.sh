#!/usr/bin/env bash
# Packs the npm packages for this system into DIR: the library with its launcher, and the binary. It needs Go and npm.
#
#   npm/build.sh DIR    then, in your project:    npm install --offline DIR/*.tgz
#
# scripts/release.sh sets VERSION and TARGETS, and BINARIES to a folder that has GOOS_GOARCH/ctxbench for each target.
set -euo pipefail
[ $# = 1 ] || { echo "usage: $0 DIR" >&2; exit 2; }
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
version=${VERSION:-v0.0.0}
targets=${TARGETS:-$(go env GOHOSTOS)/$(go env GOHOSTARCH)}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

pack() { # FOLDER KIND TARGET...
  node npm/manifest.js "${version#v}" "${@:2}" >"$1/package.json"
  cp LICENSE "$1"
  echo "$out/$(cd "$1" && npm pack --offline --loglevel error --pack-destination "$out")"
}

for target in $targets; do
  name=${target/\//_}
  mkdir -p "$stage/$name/bin"
  if [ -n "${BINARIES:-}" ]; then
    cp "$BINARIES/$name"/ctxbench* "$stage/$name/bin"
  else
    CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} go build -trimpath -ldflags '-s -w' -o "$stage/$name/bin/" ./cmd/ctxbench
  fi
  pack "$stage/$name" binary "$target"
done

main=$stage/main
mkdir "$main"
cp -R npm/src npm/README.md "$main"
GOOS=js GOARCH=wasm go build -trimpath -ldflags '-s -w' -o "$main/src/ctxbench.wasm" ./npm/wasm
cp "$(go env GOROOT)/LICENSE" "$main/LICENSE-GO" 2>/dev/null || true # some systems install it elsewhere
# Go's loader must be of the toolchain that built the module. Inside a function, the globals that it sets stay its own.
{
  echo 'export function defineGo(globalThis, setTimeout) {'
  cat "$(go env GOROOT)/lib/wasm/wasm_exec.js"
  echo 'const { fs, Go } = globalThis; return Go; }'
} >"$main/src/wasm_exec.js"
# shellcheck disable=SC2086 # a list of words
pack "$main" main $targets
