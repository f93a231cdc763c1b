# Scripted replies for the runbook in the guide "Let a team do work". No model is called.
task/1:
  - - Edit:
        file_path: catalog.py
        old_string: "def search("
        new_string: |-
          def count(db):
              return db.execute("SELECT count(*) FROM books").fetchone()


          def search(
    - Report: {status: completed, summary: Added count()., files_changed: [catalog.py]}

review/2/1:
  - Review:
      result: fail
      summary: It returns a row.
      findings:
        - file: catalog.py
          quote: return db.execute("SELECT count(*) FROM books").fetchone()
          severity: high
          description: count returns (2,) and not 2.

task/1/2:
  - - Edit: {file_path: catalog.py, old_string: fetchone(), new_string: "fetchone()[0]"}
    - Report: {status: completed, summary: count() returns the number of books., files_changed: [catalog.py]}

review/2/1/2:
  - Review: {result: pass, summary: It now returns a number.}
