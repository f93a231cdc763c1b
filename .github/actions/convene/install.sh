#!/usr/bin/env bash
# Puts convene on PATH: the released binary when the action is at a release, else a build of it.
set -euo pipefail

source=$(cd "$(dirname "$0")/../../.." && pwd)
home=$RUNNER_TEMP/convene
mkdir -p "$home/bin"
echo "$home/bin" >>"$GITHUB_PATH"
[ ! -x "$home/bin/convene" ] || exit 0

# A copy that was checked out, rather than named in `uses`, says itself where it came from.
repository=${ACTION_REPOSITORY:-}
tag=${ACTION_REF:-}
if [ -e "$source/.git" ]; then
  repository=$(git -C "$source" remote get-url origin 2>/dev/null || true)
  tag=$(git -C "$source" describe --tags --exact-match 2>/dev/null || true)
fi

archive=convene-$(uname -s)-$(uname -m).tar.gz
if [ -n "$repository" ] && [ -n "$tag" ] &&
  gh release download "$tag" --repo "$repository" --pattern "$archive*" --dir "$home" 2>/dev/null; then
  (cd "$home" && shasum -a 256 -c "$archive.sha256")
  tar -xzf "$home/$archive" -C "$home/bin" convene
else
  echo "No released binary fits; building convene from source."
  # cargo obeys the settings of every folder above the source, and rustup of those above the working
  # directory. Either could be the repository under review, so build a copy that lies outside it.
  mkdir -p "$home/source"
  tar -C "$source" --exclude=./.git --exclude=./target -cf - . | tar -C "$home/source" -xf -
  cd "$home"
  env -u GH_TOKEN cargo install --locked --path source/crates/eval --root "$home"
fi
