# The changelog needs a heading for the version that the working directory's manifest declares.
check=changelog
. "$(dirname "$0")/lib.sh"

# These read a manifest's text, and print LINE VERSION if it has one.
toml_version() {
  awk '
    /^[ \t]*\[/ { table = $0; gsub(/#.*|[][ \t]/, "", table) }
    table ~ /^((workspace\.)?package|project|tool\.poetry|metadata)$/ &&
      sub(/^[ \t]*version[ \t]*=[ \t]*["\047]?/, "") && /^v?[0-9]/ {
      sub(/["\047 \t#].*/, "")
      print NR, $0
      exit
    }
  ' "$1"
}

json_version() {
  awk '
    {
      while (match($0, /"([^"\\]|\\.)*"|[][{},]/)) {
        token = substr($0, RSTART, RLENGTH)
        $0 = substr($0, RSTART + RLENGTH)
        if (token ~ /^[[{]/) depth++
        else if (token ~ /^[]}]/) depth--
        else if (depth == 1 && last == "\"version\"" && token != ",") {
          gsub(/"/, "", token)
          print NR, token
          exit
        }
        last = token
      }
    }
  ' "$1"
}

plain_version() {
  awk '$1 ~ /^v?[0-9]/ { print NR, $1; exit }' "$1"
}

# Whether the changelog has a heading for exactly this version: 1.2.30 and 1.2.3-rc.1 are others.
# Where versions have `#` headings, a line of prose is none.
covers() {
  version=${1#v} awk '
    NR == FNR { if (/^#.*[0-9]\.[0-9]/) has_headings = 1; next }
    has_headings && !/^(#|<h)/ { next }
    /^[ \t]*[-*+][ \t]/ || /^\[[^]]*\]:/ { next }
    {
      gsub(/https?:[^ )]*/, "")
      words = split($0, word, /[^0-9A-Za-z.+-]+/)
      if (!/^(#|=|<h)/ && words > 3) words = 3
      for (i = 1; i <= words; i++) {
        sub(/^([A-Za-z-]+-)?[vV]?/, "", word[i])
        sub(/\.$/, "", word[i])
        if (word[i] "" == ENVIRON["version"] "") found = 1
      }
    }
    END { exit !found }
  ' "$work/changelog" "$work/changelog"
}

# A package in a workspace may share the changelog at the root.
changelog=
for file in ./* ./docs/* "$root"/*; do
  case ${file##*/} in
    CHANGELOG* | [Cc]hange[Ll]og | [Cc]hange[Ll]og.md | [Cc]hange[Ll]og.rst | [Cc]hange[Ll]og.txt | \
      CHANGES* | HISTORY* | History.md | NEWS* | RELEASES* | RELEASE[-_]NOTES*)
      if [ -z "$changelog" ] && [ -f "$file" ]; then
        changelog=${file##*/}
        text "$file" >"$work/changelog"
      fi
      ;;
  esac
done

# With a base, a version is under review if its manifest or a changelog has changed.
is_under_review() {
  [ -z "$base" ] || path=$here$1 awk '
    $0 == ENVIRON["path"] || /^"/ || toupper($0) ~ /(^|\/)(CHANGE|HISTORY|NEWS|RELEASE)[^\/]*$/ { found = 1 }
    END { print found ? "yes" : "no" }
  ' "$work/changed" >"$work/under-review" || fail "awk failed"
  [ -z "$base" ] || [ "$(cat "$work/under-review")" != no ]
}

said="No manifest here declares a version, so no changelog was checked."

# judge FILE LINE VERSION
judge() {
  if [ -z "$changelog" ]; then
    printf '%s\t%s\tversion %s has no changelog\n' "$here$1" "$2" "$3" >>"$work/findings"
  elif covers "$3"; then
    said="$changelog covers version $3."
  else
    printf '%s\t%s\t%s has no heading for version %s\n' "$here$1" "$2" "$changelog" "$3" >>"$work/findings"
  fi
}

for manifest in Cargo.toml package.json pyproject.toml setup.cfg composer.json VERSION; do
  [ -f "$manifest" ] || continue
  text "$manifest" >"$work/manifest"
  case $manifest in
    *.json) declared=$(json_version "$work/manifest") ;;
    VERSION) declared=$(plain_version "$work/manifest") ;;
    *) declared=$(toml_version "$work/manifest") ;;
  esac
  # 0.0.0 stands for a version that is set at release time.
  case ${declared#* } in '' | 0.0.0*) continue ;; esac
  if is_under_review "$manifest"; then
    said="Version ${declared#* } is not in the changelog."
    judge "$manifest" "${declared%% *}" "${declared#* }"
  else
    said="Neither $manifest nor the changelog has changed since the base."
  fi
done

# A Go module's version is its tag.
if [ -f go.mod ] && tag=$(git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null); then
  judge go.mod 1 "$tag"
fi

verdict "$said" "Say in the changelog what this version changes."
