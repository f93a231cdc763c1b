# Each manifest that has dependencies needs a committed lock file, beside it or in a folder above.
check=lock-file
. "$(dirname "$0")/lib.sh"

git ls-files --full-name -- :/ >"$work/tracked"
space='[[:space:]]*'

# locked MANIFEST DEPENDENCY_PATTERN LOCK_FILES
locked() {
  search -e "$2" -- ":(glob)**/$1"
  locks=$3 base=$base awk -F '\t' '
    function unquoted(path) { gsub(/^"|"$/, "", path); return path }
    FILENAME == ARGV[1] { tracked[unquoted($0)]; next }
    FILENAME == ARGV[2] { changed[unquoted($0)]; next }
    seen[$1]++ { next }
    {
      folder = unquoted($1)
      # What a project bundles or tests with is not its own to lock.
      if (folder ~ /(^|\/)(node_modules|vendor|third_party|testdata|fixtures?)\//) next
      under_review = ENVIRON["base"] == "" || folder in changed
      count = split(ENVIRON["locks"], lock, " ")
      while (folder != "") {
        sub(/[^\/]*\/?$/, "", folder)
        for (i = 1; i <= count; i++) {
          if ((folder lock[i]) in tracked) next
          if ((folder lock[i]) in changed) under_review = 1
        }
      }
      kind = count > 1 ? "lock file, such as " lock[1] "," : lock[1]
      if (under_review) print $1 "\t" $2 "\thas dependencies, but no " kind " is committed"
    }
  ' "$work/tracked" "$work/changed" "$work/matches" >>"$work/findings"
}

has() {
  grep -q -E "(^|/)$1\"?\$" "$work/tracked" "$work/untracked" || [ $? -gt 1 ]
}

while read -r manifest locks; do
  has "$manifest" || continue
  case $manifest in
    Cargo.toml) pattern="^$space\\[[^]]*dependencies" ;;
    package.json) pattern="\"(d|devD|optionalD)ependencies\"$space:$space\\{$space(\"|\$)" ;;
    composer.json) pattern="\"require(-dev)?\"$space:$space\\{$space(\"|\$)" ;;
    pyproject.toml) pattern="^dependencies$space=$space\\[$space([^] ]|\$)|^\\[tool\\.poetry\\.dependencies" ;;
    Pipfile) pattern='^\[packages' ;;
    go.mod) pattern='^require' ;;
    Gemfile) pattern="^${space}gem" ;;
  esac
  locked "$manifest" "$pattern" "$locks"
done <<'TABLE'
Cargo.toml      Cargo.lock
package.json    package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb
pyproject.toml  uv.lock poetry.lock pdm.lock pylock.toml Pipfile.lock requirements.txt requirements.lock
Pipfile         Pipfile.lock
go.mod          go.sum
Gemfile         Gemfile.lock
composer.json   composer.lock
TABLE

verdict "No manifest lacks its lock file $scope. Whether each is up to date was not checked." \
  "Commit the lock file, so that the release builds from what was tested."
