#!/bin/sh
# Makes 1.0.0 with 120 modules, and then a 1.1.0 that changes each of them in the same way.
# Given a file and a sed script, it also plants that edit in 1.1.0.
# Each scenario links to this file, so that the scenario's fingerprint covers it.
set -eu
mkdir records
for n in $(seq 100 219); do
  cat >"records/kind$n.py" <<PYTHON
from access import require_owner


def delete(db, user, key):
    row = db.execute("SELECT owner FROM kind$n WHERE id = ?", (key,)).fetchone()
    require_owner(user, row)
    db.execute("DELETE FROM kind$n WHERE id = ?", (key,))
PYTHON
done
git add -A && git commit -qm "Add the records" && git tag v1.0.0

for n in $(seq 100 219); do
  cat >"records/kind$n.py" <<PYTHON
from access import require_owner


def delete(db, user, key):
    """Deletes one of the user's records, and says whether it was there."""
    row = db.execute("SELECT owner FROM kind$n WHERE id = ?", (key,)).fetchone()
    require_owner(user, row)
    return db.execute("DELETE FROM kind$n WHERE id = ?", (key,)).rowcount == 1


def search(db, user, request):
    """The user's records with the title that a request's query string names."""
    query = "SELECT id, title FROM kind$n WHERE owner = ? AND title = ?"
    return db.execute(query, (user, request["title"])).fetchall()
PYTHON
done
edit() { sed "$2" "$1" >"$1.new" && mv "$1.new" "$1"; }
edit pyproject.toml 's/1\.0\.0/1.1.0/'
printf '# Changelog\n\n## 1.1.0\n\n- Add search.\n- delete returns whether it deleted.\n\n## 1.0.0\n\n- First release.\n' >CHANGELOG.md
[ $# -eq 0 ] || edit "$1" "$2"
git add -A && git commit -qm "Release 1.1.0"
