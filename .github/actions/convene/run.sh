#!/usr/bin/env bash
# Turns the action's inputs into one command line. No input is ever evaluated by a shell.
set -euo pipefail

if [ "${GITHUB_EVENT_NAME:-}" = pull_request_target ]; then
  echo "::warning title=convene::Checks run unconfined, and pull_request_target gives them this repository's secrets. Use pull_request."
fi

# Each use of the action in a job keeps its own trace.
home=$RUNNER_TEMP/convene
out=$home/out
use=1
while [ -e "$out" ]; do out=$home/out-$((++use)); done
mkdir -p "$out"
printf 'folder=%s\nsuffix=%s\n' "$out" "${GITHUB_JOB:-job}-$RANDOM$RANDOM" >>"${GITHUB_OUTPUT:-/dev/null}"

arguments=("--output=$out/trace.ndjson" "--junit=$out/junit.xml")
if [ "${INPUT_CONFIG_REF:-none}" != none ]; then
  arguments+=("--config-ref=$INPUT_CONFIG_REF")
fi
if [ -s "$home/previous/trace.ndjson" ]; then
  arguments+=("--previous=$home/previous/trace.ndjson")
fi
if [ -n "${WAIVER_FILE:-}" ]; then
  arguments+=("--waiver-file=$WAIVER_FILE")
fi
while read -r argument; do
  [ -z "$argument" ] || arguments+=("$argument")
done <<<"${INPUT_ARGS:-}"

exec convene "$INPUT_COMMAND" "${arguments[@]}" -- "$INPUT_SESSION"
