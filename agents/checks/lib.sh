# What the checks share. A check sets `check` to its name, reads this file, adds its findings to
# "$work/findings" as PATH<tab>LINE<tab>MESSAGE and calls `verdict`. Paths start from the
# repository's root, and odd ones are quoted as git quotes them.
#
# A pipe would hide a failure, and a check must never pass by one. So each step writes a file.
set -eu
LC_ALL=C
export LC_ALL

fail() {
  printf 'cannot check: %s\n' "$1" >&2
  exit 2
}

git() {
  command git --no-pager -c core.quotePath=false -c core.fsmonitor=false -c diff.relative=false "$@"
}

work=$(mktemp -d "${TMPDIR:-/tmp}/convene-check.XXXXXX")
trap 'rm -rf "$work"' EXIT
: >"$work/findings"
: >"$work/changed"

root=$(git rev-parse --show-toplevel) || fail "this check needs a git repository"
here=$(git rev-parse --show-prefix)
base=${CONVENE_BASE:-}
scope="in ${here:-the whole tree}"
git ls-files --others --exclude-standard --full-name >"$work/untracked"
if [ -n "$base" ]; then
  scope="in the changes${here:+ to $here} since the base"
  git diff --name-only --no-renames --end-of-options "$base" -- >"$work/changed" ||
    fail "git cannot compare with $base"
  cat "$work/untracked" >>"$work/changed"
fi

# A file's text, however it was saved: without the bytes of CRLF, UTF-16 and byte-order marks.
encoding='\000\r\273\277\357\376\377'
text() {
  tr -d "$encoding" <"$1"
}

# git_grep ARGUMENTS: finding nothing is no failure, but a file that cannot be read is.
# --text, because a file can be declared binary by whoever adds it.
git_grep() {
  status=0
  git grep --text --extended-regexp --no-color --no-recurse-submodules "$@" \
    2>"$work/errors" || status=$?
  if [ "$status" -gt 1 ] || grep -q '^error' "$work/errors"; then
    fail "git grep failed: $(cat "$work/errors")"
  fi
}

list_matches() {
  git_grep --only-matching --line-number --no-column --heading --break --full-name "$@"
  echo
}

# git cannot search UTF-16, so such files get plain copies under "$work/plain".
copy_utf16() {
  mkdir "$work/plain"
  for files in --no-untracked --untracked; do
    git_grep "$files" -l -z -e "$(printf '^(\377\376|\376\377)')"
  done >"$work/marked"
  [ -s "$work/marked" ] || return 0
  into=$work/plain/$here encoding=$encoding xargs -0 sh -euc '
    for file; do
      case $(od -A n -N 2 -t x1 <"$file") in *ff*fe* | *fe*ff*)
        mkdir -p "$(dirname "$into$file")"
        tr -d "$encoding" <"$file" >"$into$file"
      esac
    done
  ' sh <"$work/marked" || fail "a UTF-16 file cannot be read"
}

# search GREP_ARGUMENTS: writes PATH<tab>LINE<tab>MATCH to "$work/matches", for the files under
# the working directory that are tracked or not ignored.
search() {
  [ -d "$work/plain" ] || copy_utf16
  {
    # --untracked passes over a tracked file that an ignore rule covers, so it takes both.
    list_matches --no-untracked "$@"
    list_matches --untracked "$@"
    # What a sparse checkout leaves out is released all the same.
    [ "$(git config --bool core.sparseCheckout)" != true ] || list_matches --cached "$@"
    [ ! -s "$work/marked" ] || (
      unset GIT_DIR GIT_WORK_TREE
      export GIT_CEILING_DIRECTORIES="$work"
      cd "$work/plain"
      list_matches --no-index "$@"
    )
  } >"$work/grep"
  awk '
    $0 == "" { path = ""; next }
    path == "" { path = $0; next }
    { sub(/:/, "\t") }
    !seen[path, $0]++ { print path "\t" $0 }
  ' "$work/grep" >"$work/matches"
}

# With a base, drops the matches on lines that have not changed since.
keep_changed_lines() {
  [ -n "$base" ] && [ -s "$work/matches" ] || return 0
  git diff --text --unified=0 --inter-hunk-context=0 --no-prefix --no-renames --no-color \
    --no-ext-diff --no-textconv --end-of-options "$base" -- . >"$work/diff"
  tr -d '\000' <"$work/diff" >"$work/hunks"
  awk -F '\t' '
    FILENAME == ARGV[1] { changed[$0]; next }
    FILENAME == ARGV[2] {
      if (/^diff --git /) in_header = 1
      else if (in_header && /^\+\+\+ /) { path = substr($1, 5); compared[path]; in_header = 0 }
      else if (/^@@ /) {
        split($0, word, " ")
        count = split(substr(word[3], 2), span, ",") == 2 ? span[2] + 0 : 1
        while (count-- > 0) added[path, span[1] + count]
      }
      next
    }
    ($1 in compared) ? (($1, $2) in added) : ($1 in changed)
  ' "$work/changed" "$work/hunks" "$work/matches" >"$work/kept"
  mv "$work/kept" "$work/matches"
}

# verdict ALL_CLEAR ADVICE: prints the findings that the allowlist leaves, and exits 1 if any.
verdict() {
  allowlist=${CONVENE_CONFIG_ROOT:-$root}/.convene-allow
  : >"$work/allowlist"
  [ ! -f "$allowlist" ] || text "$allowlist" >"$work/allowlist"
  check=$check all_clear=$1 advice=$2 awk -F '\t' '
    function regex(glob,    out, i, letter) {
      sub(/^\.?\//, "", glob)
      sub(/\/$/, "/*", glob)
      for (i = 1; i <= length(glob); i++) {
        letter = substr(glob, i, 1)
        if (letter == "*") letter = ".*"
        else if (index("\\^$.[|()+?{", letter)) letter = "\\" letter
        out = out letter
      }
      return "^" out "$"
    }
    FILENAME == ARGV[1] {
      sub(/(^|[ \t]+)#.*/, "")
      gsub(/^[ \t]+|[ \t]+$/, "")
      if (sub("^" ENVIRON["check"] "[ \t]+", "")) rules[regex($0)]
      next
    }
    seen[$0]++ { next }
    {
      for (rule in rules) if ($1 ~ rule || ($1 ":" $2) ~ rule) { allowed++; next }
      if (++found <= 50) print $1 ":" $2 ": " $3
    }
    END {
      if (found > 50) print "and " found - 50 " more"
      if (!found) print ENVIRON["all_clear"]
      else print ENVIRON["advice"] " To accept a finding, add `" ENVIRON["check"] " PATH` to .convene-allow."
      if (allowed) print "Accepted by .convene-allow: " allowed "."
      exit (found > 0)
    }
  ' "$work/allowlist" "$work/findings"
}
