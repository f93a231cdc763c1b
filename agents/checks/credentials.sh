# Finds credentials by their shapes. It names the kind and the place, and never prints the value.
check=credentials
. "$(dirname "$0")/lib.sh"

token='[A-Za-z0-9_-]'
# The key itself, or the line's end: code that only mentions the header has neither.
key_follows='(( |\\r|\\n)*[A-Za-z0-9+/]{20,}|(\\n" *\+?)?[[:space:]]*$)'

# A key is a whole word, but for the end of an escape before it: `\n`, `\t` or `%3D`.
start='(n|t|3D)?'

search --word-regexp \
  -e "${start}(AKIA|ASIA)[A-Z0-9]{16}" \
  -e "${start}gh[pousr]_[A-Za-z0-9]{30,}" \
  -e "${start}github_pat_[A-Za-z0-9_]{40,}" \
  -e "${start}glpat-$token{20,}" \
  -e "${start}sk-(ant|proj|svcacct|admin|or)-$token{20,}" \
  -e "${start}sk-[A-Za-z0-9]{32,}" \
  -e "${start}[sr]k_live_[A-Za-z0-9]{16,}" \
  -e "${start}xox[abeprs]-[0-9][A-Za-z0-9-]{15,}" \
  -e "${start}hooks\.slack\.com/services/T[A-Z0-9]+/B[A-Z0-9]+/[A-Za-z0-9]{20,}" \
  -e "${start}AIza$token{35}" \
  -e "${start}npm_[A-Za-z0-9]{36}" \
  -e "${start}pypi-AgE$token{40,}" \
  -e "${start}hf_[A-Za-z0-9]{34,}" \
  -e "-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----$key_follows"
keep_changed_lines
awk -F '\t' '
  $3 !~ /^npm_/ { sub(/^(n|t|3D)/, "", $3) }
  { kind = "an API key" }
  $3 ~ /^(AKIA|ASIA)/ { kind = "an AWS access key" }
  $3 ~ /^(gh._|github_pat_)/ { kind = "a GitHub token" }
  $3 ~ /^glpat-/ { kind = "a GitLab token" }
  $3 ~ /^sk-ant-/ { kind = "an Anthropic API key" }
  $3 ~ /^[sr]k_live_/ { kind = "a Stripe key" }
  $3 ~ /^(xox|hooks)/ { kind = "a Slack token" }
  $3 ~ /^AIza/ { kind = "a Google API key" }
  $3 ~ /^(npm_|pypi-)/ { kind = "a package registry token" }
  $3 ~ /^-----/ { kind = "a private key" }
  { print $1 "\t" $2 "\t" kind }
' "$work/matches" >"$work/shaped"

# These have no shape of their own, so placeholders and plain words are left out.
search --ignore-case \
  -e '://[^/:@[:space:]]*:[a-z0-9._~!#%&+=^-]{6,}@[a-z0-9.-]+' \
  -e "(secret|token|passw(or)?d|(api|access|private|secret)[_-]?key(_base)?)[\"']?(: *&?str(ing)?)? *(:|=|:=|=>) *[\"']?[a-z0-9+/_-]{20,}"
keep_changed_lines
awk -F '\t' '
  FILENAME == ARGV[1] { shaped[$1, $2]; print; next }
  ($1, $2) in shaped { next }
  $3 ~ /^:/ {
    split(substr($3, 4), part, /[:@]/)
    if (part[2] == part[1] || part[3] ~ /^(localhost|127\.0\.0\.1|example\.(com|net|org))$/) next
    if (tolower(part[2]) ~ /^(%|x+$|(my|your)?_?(password|passwd|secret)$)/) next
    print $1 "\t" $2 "\ta password in a URL"
    next
  }
  {
    value = $3
    sub(/.*[:=>"\047 ]/, "", value)
    if (value ~ /[a-z][a-z][_-][a-z][a-z]+[_-][a-z][a-z]/) next
    # In a name, letters and digits seldom take turns.
    turns = gsub(/[A-Za-z][0-9]|[0-9][A-Za-z]/, "", value)
    if (turns >= 2) print $1 "\t" $2 "\ta secret assigned to a variable"
  }
' "$work/shaped" "$work/matches" >"$work/findings"

verdict "No credentials $scope. The history was not searched." \
  "Revoke each one: it stays in the history even when it is deleted."
