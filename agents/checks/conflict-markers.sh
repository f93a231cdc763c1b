# Finds the markers of an unfinished merge. A row of `=` alone is not one: it underlines headings.
check=conflict-markers
. "$(dirname "$0")/lib.sh"

search -e '^(<{7}|>{7})([[:space:]]|$)'
keep_changed_lines
awk -F '\t' '{ print $1 "\t" $2 "\ta conflict marker" }' "$work/matches" >"$work/findings"

verdict "No conflict markers $scope." "Finish the merge."
