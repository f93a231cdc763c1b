#!/usr/bin/env bash
# Turns the action's inputs into one command line. No input is ever evaluated by a shell.
set -euo pipefail

if [ "${GITHUB_EVENT_NAME:-}" = pull_request_target ]; then
  echo "::warning title=convene::Checks run unconfined, and pull_request_target gives them this repository's secrets. Use pull_request."
fi

# An earlier use of the action in this job must not lend this one its trace.
out=$RUNNER_TEMP/convene/out
rm -rf "$out"
arguments=("--output=$out/trace.ndjson" "--junit=$out/junit.xml")
if [ "${INPUT_CONFIG_REF:-none}" != none ]; then
  arguments+=("--config-ref=$INPUT_CONFIG_REF")
fi
while read -r argument; do
  [ -z "$argument" ] || arguments+=("$argument")
done <<<"${INPUT_ARGS:-}"

exec convene "$INPUT_COMMAND" "${arguments[@]}" -- "$INPUT_SESSION"
