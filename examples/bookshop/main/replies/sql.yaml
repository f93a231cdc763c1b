# Scripted replies for the reviewer that the guide "Add a reviewer or a check" writes.
sql-reviewer:
  - Answer:
      verdict: go
      message: One query will be slow on a large catalog.
      findings:
        - file: catalog.py
          quote: LIKE '%{term}%'
          severity: medium
          description: A pattern that starts with % cannot use an index.
