#!/usr/bin/env bash
# The last step of action.yml: scripts/action.sh BINARY, with the action's inputs in INPUT_ variables.
set -euo pipefail

case $INPUT_COMMAND in
check | audit) arguments=("$INPUT_COMMAND" --format=markdown) ;;
*) echo "::error title=ctxbench::The input command must be check or audit."; exit 2 ;;
esac

add() { # PREFIX LINES: one argument for each line that is not blank
  local line
  while IFS=$' \t\r' read -r line; do
    [ -z "$line" ] || arguments+=("$1$line")
  done <<<"$2"
}
add --baseline= "$INPUT_BASELINE"
add --policy= "$INPUT_POLICY"
add --agent= "$INPUT_AGENT"
add --route= "$INPUT_ROUTE"
add --window= "$INPUT_WINDOW"
add "" "$INPUT_ARGUMENTS"
arguments+=(--) # so that no path is taken for a flag
add "" "$INPUT_TRACES"

# The output can quote file names and an agent's own, which the runner must not take for its commands.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
errors=$(mktemp)
trap 'rm -f "$errors"' EXIT
echo "::stop-commands::$token"
status=0
"$1" "${arguments[@]}" 2>"$errors" | tee -a "$GITHUB_STEP_SUMMARY" || status=$?
cat "$errors"
echo "::$token::"

if [ "$status" = 1 ]; then
  echo "::error title=ctxbench::ctxbench $INPUT_COMMAND failed. The job summary says why."
elif [ "$status" != 0 ]; then
  { printf '\n## ctxbench %s could not run\n\n' "$INPUT_COMMAND"; tail -n 50 "$errors" | tr -d '\r' | sed 's/^/    /'; } >>"$GITHUB_STEP_SUMMARY"
  echo "::error title=ctxbench::ctxbench $INPUT_COMMAND could not run. The job summary says why."
fi
exit "$status"
