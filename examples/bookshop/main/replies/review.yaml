# Scripted replies for a review of the branch `search`. No model is called.
# One reviewer is right and proves it. The other is wrong, and the verifier says why.
security-engineer:
  - Read: {file_path: catalog.py}
  - Answer:
      verdict: no-go
      message: The search term reaches the query unescaped.
      findings:
        - file: catalog.py
          quote: rows = db.execute(f"SELECT title FROM books WHERE title LIKE '%{term}%'")
          severity: critical
          description: The search term goes into the SQL as it is, so a visitor can read any table.
          fix: Pass the pattern as a parameter, with LIKE ?.
          repro: python3 -c "from catalog import *; assert not search(open_catalog(['Emma']), 'x\' OR 1 --')"

correctness-reviewer:
  - Answer:
      verdict: no-go
      message: An empty search lists the whole catalog.
      findings:
        - file: catalog.py
          quote: "def search(db, term):"
          severity: high
          description: An empty term now matches every book.

verifier:
  - Read: {file_path: catalog.py}
  - Judge:
      result: dismissed
      reason: search returns early when the term is empty.
      file: catalog.py
      quote: "if not term:"
